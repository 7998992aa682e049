"""Validated responses, and what models ask of them."""

from bayes_srt.data.errors import DataError, DataWarning
from bayes_srt.data.responses import ResponseData

__all__ = ["DataError", "DataWarning", "ResponseData"]
