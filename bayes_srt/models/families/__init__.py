"""One file for each kind of model: its equation, its parameters and its factories."""
