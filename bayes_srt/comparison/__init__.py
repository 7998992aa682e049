"""Comparing models: Bayes factors, predictive criteria and the effect of the priors."""
