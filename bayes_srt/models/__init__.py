"""Model factories. Each takes a `ResponseData` and returns a `pymc.Model`."""

from bayes_srt.models.families.continuous import continuous_srt, continuous_srt_2d
from bayes_srt.models.families.custom import custom
from bayes_srt.models.families.hierarchical import hierarchical, irtree
from bayes_srt.models.families.lognormal import lognormal, lognormal_hierarchical
from bayes_srt.models.families.nominal import nominal
from bayes_srt.models.families.shift import speed_shift
from bayes_srt.models.families.srt import srt_1d, srt_2d
from bayes_srt.models.families.two_pl import two_pl

__all__ = [
    "continuous_srt",
    "continuous_srt_2d",
    "custom",
    "hierarchical",
    "irtree",
    "lognormal",
    "lognormal_hierarchical",
    "nominal",
    "speed_shift",
    "srt_1d",
    "srt_2d",
    "two_pl",
]
