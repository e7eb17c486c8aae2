"""Programs as people in radar, radio, MRI and optics write them, in one source for all peers."""
