"""Sampling: random numbers, one stepper, and the two samplers built on it."""
