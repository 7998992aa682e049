"""Simulation studies: a function, run over conditions and replications."""

from bayes_srt.studies.runner import run

__all__ = ["run"]
