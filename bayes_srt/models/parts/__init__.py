"""Parts, which a factory adds to its model when they are listed in ``parts=``."""

from bayes_srt.models.parts.skew import skew
from bayes_srt.models.parts.speed_slopes import speed_slopes
from bayes_srt.models.parts.spread import spread

# A model applies their terms in this order, however they were listed.
__all__ = ["speed_slopes", "spread", "skew"]  # noqa: RUF022
