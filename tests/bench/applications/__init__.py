"""Programs as people in radar, radio, MRI and optics write them, with one source for all libraries."""
