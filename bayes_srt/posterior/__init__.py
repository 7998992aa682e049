"""The density and the draws of any PyMC model."""
