"""Python functions as text: each is called once with symbols, and the result is checked against it on numbers."""
