"""Model factories. Each takes a `ResponseData` and returns a `pymc.Model`."""

from bayes_srt.models.accuracy import two_pl
from bayes_srt.models.bin_and_accuracy import hierarchical, irtree
from bayes_srt.models.continuous import continuous_srt, continuous_srt_2d
from bayes_srt.models.log_times import lognormal, lognormal_hierarchical
from bayes_srt.models.nominal_response import nominal
from bayes_srt.models.srt import srt_1d, srt_2d

__all__ = [
    "continuous_srt",
    "continuous_srt_2d",
    "hierarchical",
    "irtree",
    "lognormal",
    "lognormal_hierarchical",
    "nominal",
    "srt_1d",
    "srt_2d",
    "two_pl",
]
