"""The marginal likelihood of any PyMC model, by bridge sampling."""
