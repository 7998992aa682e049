"""Integrating persons out. Nothing here knows a model by name."""

from bayes_srt.marginal.form import Form
from bayes_srt.marginal.integrand import Integrand
from bayes_srt.marginal.lattice import Lattice, cheap_lattices
from bayes_srt.marginal.mixture import Mixture
from bayes_srt.marginal.ops import LatticeSum, PersonSums
from bayes_srt.marginal.whitening import Normal, whiten

__all__ = [
    "Form",
    "Integrand",
    "Lattice",
    "LatticeSum",
    "Mixture",
    "Normal",
    "PersonSums",
    "cheap_lattices",
    "whiten",
]
