"""Plots. Each returns a Matplotlib figure, whose ``axes`` can be edited further."""

from bayes_srt.plots.checks import check
from bayes_srt.plots.detection import p_against_pp, person_times, speeds
from bayes_srt.plots.items import categories, information, scoring_rule, slopes
from bayes_srt.plots.models import abilities, comparison
from bayes_srt.plots.parts import part
from bayes_srt.plots.persons import persons, rho

__all__ = [
    "abilities",
    "categories",
    "check",
    "comparison",
    "information",
    "p_against_pp",
    "part",
    "person_times",
    "persons",
    "rho",
    "scoring_rule",
    "slopes",
    "speeds",
]
