"""Tables of runs and of points: reading them as people save them, and writing ours."""
