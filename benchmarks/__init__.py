"""Timings, and studies of error rates. They are not part of the package."""
