"""Figures, made from a study's NetCDF files alone."""
