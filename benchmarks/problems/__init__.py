"""Seeded random exit problems with exact answers."""
