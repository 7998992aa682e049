"""Integrating persons out. Nothing here knows a model by name."""

from bayes_srt.marginal.general.integrand import GeneralIntegrand
from bayes_srt.marginal.general.nodes import Nodes, Rule
from bayes_srt.marginal.lattice import Lattice, cheap_lattices
from bayes_srt.marginal.log_concave.form import Form
from bayes_srt.marginal.log_concave.integrand import Integrand
from bayes_srt.marginal.log_concave.ops import LatticeSum, PersonSums
from bayes_srt.marginal.log_concave.whitening import whiten
from bayes_srt.marginal.mixture import Mixture
from bayes_srt.marginal.normal import Normal

__all__ = [
    "Form",
    "GeneralIntegrand",
    "Integrand",
    "Lattice",
    "LatticeSum",
    "Mixture",
    "Nodes",
    "Normal",
    "PersonSums",
    "Rule",
    "cheap_lattices",
    "whiten",
]
