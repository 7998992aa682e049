"""Integrating persons out. Nothing here knows a model by name."""

from bayes_srt.marginal.lattice import Lattice, cheap_lattices
from bayes_srt.marginal.log_concave.form import Form
from bayes_srt.marginal.log_concave.integrand import Integrand
from bayes_srt.marginal.log_concave.ops import LatticeSum, PersonSums
from bayes_srt.marginal.log_concave.whitening import Normal, whiten
from bayes_srt.marginal.mixture import Mixture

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
