"""What a fitted model says: its tables, persons, curves and diagnostics."""
