"""A collision between two basalt spheres: `fragment` (SPH), then `reaccumulate` (N-body). Units are SI."""
