"""Sampling, maximising, and the results of both."""
