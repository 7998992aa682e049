"""The file of a saved fit: NetCDF and JSON, and never code."""
