"""Measures how far the pointwise functions are from the truth, on whichever device a daemon has."""
