"""Model factories. Each takes a `ResponseData` and returns a `pymc.Model`."""

from bayes_srt.models.srt import srt_1d, srt_2d

__all__ = ["srt_1d", "srt_2d"]
