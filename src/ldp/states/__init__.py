"""Several stable states: the rates between them, and the levels, occupancies and times that follow."""
