"""Choosing the variant of a run along with its point: levels of fidelity, or tests that run separately."""
