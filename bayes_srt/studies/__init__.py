"""Simulation studies: a runner for your own, and those that validate this package."""

from bayes_srt.studies.runner import run

__all__ = ["run"]
