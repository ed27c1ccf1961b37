"""Weighted ensemble: walkers that are split and merged, so that rare exits are sampled as well as common states."""
