"""Bayesian models for test responses with response times."""

from bayes_srt import models
from bayes_srt.data import DataError, ResponseData, read_responses
from bayes_srt.inference.diagnostics import ConvergenceWarning, ItemWarning
from bayes_srt.inference.fit import Fit
from bayes_srt.inference.maximum import maximize
from bayes_srt.inference.maximum_fit import MaximumLikelihood
from bayes_srt.inference.sampling import sample
from bayes_srt.models.simulation import simulate

__version__ = "0.1.0"

__all__ = [
    "ConvergenceWarning",
    "DataError",
    "Fit",
    "ItemWarning",
    "MaximumLikelihood",
    "ResponseData",
    "maximize",
    "models",
    "read_responses",
    "sample",
    "simulate",
]
