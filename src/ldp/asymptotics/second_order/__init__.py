"""The next term of the formula for the exit time, and the size of what that still leaves out."""
