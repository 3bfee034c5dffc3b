"""The map, for people: in a terminal, as figures and as a page."""
