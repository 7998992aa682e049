"""What it takes to repeat an analysis: calls, priors, seeds and versions."""

import inspect
import platform
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from textwrap import dedent
from typing import Any

import numpy as np
import pandas as pd
from pytensor.graph import Constant

from bayes_srt.data import ResponseData
from bayes_srt.data.errors import name_labels
from bayes_srt.models.family import Part
from bayes_srt.reporting.page import Block, Blocks, listed, table
from bayes_srt.reporting.priors import prior_in_numbers
from bayes_srt.results.fit import Fit

_LIBRARIES = "bayes_srt", "pymc", "pytensor", "nutpie", "arviz", "numba", "numpy", "pandas"
_LISTED = 500  # values of an option


def methods_section(fits: Mapping[str, Fit], calls: Mapping[str, str]) -> Blocks:
    """Describe each fit, and any further calls by what they are."""
    rows = {
        name: {
            "R-hat": fit.diagnostics.max_rhat,
            "bulk ESS": fit.diagnostics.min_ess_bulk,
            "tail ESS": fit.diagnostics.min_ess_tail,
            **(
                {"divergences": fit.diagnostics.divergences}
                if fit.diagnostics.pareto_k is None
                else {"Pareto k (Laplace)": fit.diagnostics.pareto_k}
            ),
            "converged": "yes" if fit.diagnostics.converged else "NO",
            "draws": "{chain} × {draw:,}".format_map(fit.idata["posterior"].sizes),
            "seed": str(fit.sample_arguments.get("random_seed", "not on record")),
        }
        for name, fit in fits.items()
    }
    frame = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    whole = dict.fromkeys(["bulk ESS", "tail ESS", "divergences"], ",.0f")
    blocks: Blocks = [table(frame, whole | {"R-hat": ".3f"})]
    for name, fit in fits.items():
        inner = [*listed("list", "Calls", _calls(fit)), *listed("list", "Priors", _priors(fit))]
        if response := fit.likelihood.graph.description.options.get("response"):
            with suppress(OSError, TypeError):  # not every function has a source
                inner.insert(0, Block("code", dedent(inspect.getsource(response))))
        blocks.append(Block("folded", inner, f"Options and priors of {name}"))
    versions = ", ".join(f"{name} {version(name)}" for name in _LIBRARIES)
    facts = {
        **calls,
        "Checksum of the responses": _fingerprint(next(iter(fits.values())).data),
        "Versions": f"Python {platform.python_version()}, {versions}",
    }
    return blocks + listed("list", "", (f"{name}: {fact}" for name, fact in facts.items()))


def _calls(fit: Fit) -> list[str]:
    description, attrs = fit.likelihood.graph.description, fit.idata["posterior"].attrs
    options = {
        name: v for name, v in description.options.items() if name != "priors" and v is not None
    }
    lists = description.constants
    options |= {name: fit.data.items[lists[name]] for name in options if name in lists}
    given = "".join(f", {name}={_option(value)}" for name, value in options.items())
    given += ", priors=<those marked below>" * bool(description.options.get("priors"))
    sampling = "".join(f", {name}={value!r}" for name, value in fit.sample_arguments.items())
    sampler = f"Sampled outside bayes_srt, with {attrs.get('inference_library', 'another tool')}"
    return [
        f"model = bs.models.{description.family.name}(data{given})",
        f"fit = bs.sample(model{sampling})" if sampling else sampler,
    ]


def _option(value: Any) -> str:
    if isinstance(value, list) and all(isinstance(part, Part) for part in value):
        return repr(value)
    if callable(value):
        return f"<the function {getattr(value, '__name__', 'that was given')}>"
    if isinstance(value, Mapping):
        return f"<the priors below of {name_labels(list(value), _LISTED)}>"
    if isinstance(value, pd.DataFrame | pd.Series):
        return f"<a table of {name_labels(pd.DataFrame(value).columns, shown=20)}>"
    return (
        f"[{name_labels(list(value), _LISTED)}]"
        if pd.api.types.is_list_like(value)
        else repr(value)
    )


def _priors(fit: Fit) -> list[str]:
    model, graph = fit.model, fit.likelihood.graph
    own = graph.description.options.get("priors") or {}
    covariates = f", for {name_labels(model.coords.get('covariate', ()), _LISTED)}"
    lines = [
        f"{v.name} ~ {prior_in_numbers(model, v)}"
        + covariates * (model.named_vars_to_dims.get(v.name) == ("covariate",))
        + " (not the default)" * (v.name.removesuffix("_free") in own)
        for v in model.free_RVs
    ]
    fixed = {name: v.data for name, v in graph.reported.items() if isinstance(v, Constant)}
    fixed |= {name: value for name, value in own.items() if np.isscalar(value)}
    fixed |= {v.name: v.get_value() for v in model.data_vars if v.ndim == 0}
    lines += [
        f"{name} = {float(value):.6g}" + " (not the default)" * (name in own)
        for name, value in fixed.items()
    ]
    return lines + [f"A Potential, {potential.name}" for potential in model.potentials]


def _fingerprint(data: ResponseData) -> str:
    order = np.lexsort((data.item_index, data.person_index))
    arrays = data.person_index, data.item_index, data.correct, data.rt
    return sha256(b"".join(v[order].tobytes() for v in arrays if v is not None)).hexdigest()[:16]
