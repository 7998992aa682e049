"""Finding the parts that the data ask for."""
