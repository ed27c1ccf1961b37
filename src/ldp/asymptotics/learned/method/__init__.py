"""`learned` as the engine knows it: its section of the study, its tasks and its tables."""
