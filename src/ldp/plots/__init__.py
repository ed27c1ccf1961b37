"""Figures. Each is a function of results that takes `ax` and returns the axes that it drew on."""
