"""Direct simulation of exit times."""
