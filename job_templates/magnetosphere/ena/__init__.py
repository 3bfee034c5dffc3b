"""Energetic neutral atoms: a ring current (`roelof`), its image (`camera`), and the way back (`invert`)."""
