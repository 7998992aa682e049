"""Bayesian models for test responses with response times."""

from bayes_srt import datasets, models
from bayes_srt.comparison.factor import BayesFactor, bayes_factor
from bayes_srt.comparison.sensitivity import prior_sensitivity
from bayes_srt.comparison.table import compare
from bayes_srt.data import DataError, ResponseData, read_responses
from bayes_srt.detection.change import ChangePoints, change_point
from bayes_srt.detection.screening import Screen, screen
from bayes_srt.detection.statistics import person_fit, speed_shift_test
from bayes_srt.evidence.bridge import bridge_sample
from bayes_srt.evidence.result import Evidence
from bayes_srt.inference.diagnostics import ItemWarning
from bayes_srt.inference.fit import Fit
from bayes_srt.inference.loading import load
from bayes_srt.inference.maximum import maximize
from bayes_srt.inference.maximum_fit import MaximumLikelihood
from bayes_srt.inference.sampling import sample
from bayes_srt.models.simulation import simulate
from bayes_srt.posterior.chains import ConvergenceWarning

__version__ = "0.1.0"

__all__ = [
    "BayesFactor",
    "ChangePoints",
    "ConvergenceWarning",
    "DataError",
    "Evidence",
    "Fit",
    "ItemWarning",
    "MaximumLikelihood",
    "ResponseData",
    "Screen",
    "bayes_factor",
    "bridge_sample",
    "change_point",
    "compare",
    "datasets",
    "load",
    "maximize",
    "models",
    "person_fit",
    "prior_sensitivity",
    "read_responses",
    "sample",
    "screen",
    "simulate",
    "speed_shift_test",
]
