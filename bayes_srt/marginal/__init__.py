"""Integrating persons out. Nothing here knows a model by name."""

from bayes_srt.marginal.integrand import Integrand
from bayes_srt.marginal.lattice import Lattice, cheap_lattices
from bayes_srt.marginal.ops import LatticeSum, PersonSums

__all__ = ["Integrand", "Lattice", "LatticeSum", "PersonSums", "cheap_lattices"]
