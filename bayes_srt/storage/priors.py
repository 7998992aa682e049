"""A PyMC ``.dist()`` as its public name and arguments, which outlast PyMC's internals."""

from typing import Any

import numpy as np
import pymc as pm
from pytensor.tensor import TensorVariable

from bayes_srt.graphs import interpret
from bayes_srt.models.parameters import Prior
from bayes_srt.models.priors import DISTRIBUTIONS

# The arguments in the order of the random variable's inputs. "1/" marks a reciprocal.
_ARGUMENTS = {
    "Beta": "alpha beta",
    "Cauchy": "alpha beta",
    "Exponential": "scale",
    "Flat": "",
    "Gamma": "alpha 1/beta",
    "Gumbel": "mu beta",
    "HalfCauchy": "beta",
    "HalfFlat": "",
    "HalfNormal": "_ sigma",
    "HalfStudentT": "nu sigma",
    "InverseGamma": "alpha beta",
    "Kumaraswamy": "a b",
    "Laplace": "mu b",
    "LogNormal": "mu sigma",
    "Logistic": "mu s",
    "MvNormal": "mu cov",
    "Normal": "mu sigma",
    "Pareto": "alpha m",
    "SkewNormal": "mu sigma alpha",
    "StudentT": "nu mu sigma",
    "Triangular": "lower c upper",
    "TruncatedNormal": "mu sigma lower upper",
    "Uniform": "lower upper",
    "Wald": "mu lam alpha",
    "Weibull": "alpha beta",
}


def describe_prior(prior: Any) -> list[Any]:
    """Return a distribution's name and keywords, or raise a `TypeError`."""
    op, inputs = prior.owner.op, prior.owner.inputs
    if type(op) is pm.Truncated.rv_type:
        *_, lower, upper = inputs
        base = op.base_rv_op.make_node(*inputs[:-2]).default_output()
        bounds = {"lower": _value(lower), "upper": _value(upper)}
        return ["Truncated", {"dist": base} | {k: v for k, v in bounds.items() if v is not None}]
    if type(op) is pm.Mixture.rv_type:
        _, weights, *parts = inputs
        return ["Mixture", {"w": _value(weights), "comp_dists": parts if parts[1:] else parts[0]}]
    if (found := keywords_of(prior)) is None:
        raise TypeError(f"a {op.name or type(op).__name__}")
    return [found[0], {key: _value(value) for key, value in found[1].items()}]


def keywords_of(prior: Any) -> tuple[str, dict[str, TensorVariable]] | None:
    """Return the name and arguments of a common distribution, as a user would type them."""
    op = prior.owner.op
    for name, arguments in _ARGUMENTS.items():
        if type(op) is getattr(pm, name).rv_type:
            values = zip(arguments.split(), op.dist_params(prior.owner), strict=True)
            return name, {
                key.removeprefix("1/"): 1 / value if key.startswith("1/") else value
                for key, value in values
                if key != "_"
            }
    return None


def _value(variable: TensorVariable) -> Any:
    """Evaluate an argument. An absent bound is infinite, and PyMC wants it as None."""
    [value] = interpret([], [variable])()
    return None if np.isinf(value).all() else value


def make_prior(description: list[Any]) -> TensorVariable:
    """Undo `describe_prior`. A file can name nothing but these distributions."""
    name, keywords = description
    if name not in (*_ARGUMENTS, "Truncated", "Mixture"):
        raise ValueError(f"unknown distribution {name!r}")
    return getattr(pm, name).dist(**_with_arrays(keywords))


def make_default(description: list[Any]) -> Prior:
    """Read a default prior, whose distribution is likewise one of a few."""
    name, keywords = description
    if name not in DISTRIBUTIONS:
        raise ValueError(f"unknown distribution {name!r}")
    return Prior(name, _with_arrays(keywords))


def _with_arrays(keywords: dict[str, Any]) -> dict[str, Any]:
    return {
        key: np.array(value) if isinstance(value, list) and key != "comp_dists" else value
        for key, value in keywords.items()
    }
