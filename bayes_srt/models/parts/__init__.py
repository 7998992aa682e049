"""Parts, which a factory adds to its model when they are listed in ``parts=``."""

from bayes_srt.models.parts.ability_in_time import ability_in_time
from bayes_srt.models.parts.dependence import dependence
from bayes_srt.models.parts.drift import drift
from bayes_srt.models.parts.factor import factor
from bayes_srt.models.parts.guessing import guessing
from bayes_srt.models.parts.hurrying import hurrying
from bayes_srt.models.parts.rapid_guessing import rapid_guessing
from bayes_srt.models.parts.skew import skew
from bayes_srt.models.parts.speed_slopes import speed_slopes
from bayes_srt.models.parts.spread import spread
from bayes_srt.models.parts.time_floor import time_floor

# A model applies their terms in this order, however they were listed.
__all__ = [  # noqa: RUF022
    "speed_slopes",
    "ability_in_time",
    "spread",
    "skew",
    "hurrying",
    "time_floor",
    "dependence",
    "drift",
    "guessing",
    "rapid_guessing",
    "factor",
]
