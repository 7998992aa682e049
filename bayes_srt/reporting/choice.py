"""The sections on how a model was chosen, and on what that choice does to the conclusions."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayes_srt.reporting.page import Block, Blocks, table
from bayes_srt.results.fit import Fit
from bayes_srt.selection.result import Search

_MOVERS = 10


def search_section(search: Search) -> Blocks:
    """Show every step of a search."""
    steps = search.table.drop(columns="parts").set_index("step")
    steps["chosen"] = steps["chosen"].map({True: "chosen", False: ""})
    return [
        "Parts were added and dropped by their approximate log evidence. Each row is a candidate, "
        "and its gain is over the model before that step. All that help are those of its step "
        "that gained what they needed.",
        f"The search chose {search.title}.",
        *search.findings(),
        table(steps, dict.fromkeys(["log_evidence", "gain", "needed"], "z,.1f")),
    ]


def _estimates(fit: Fit) -> pd.Series:
    summary = fit.summary()
    kept = summary[summary.index.str.fullmatch(r"rho|(ability|speed)_effect\[.*")]
    words = [
        f"{row.estimate:z.3f} ({row.lower:z.3f} to {row.upper:z.3f})" for row in kept.itertuples()
    ]
    return pd.Series(words, kept.index, dtype=object)


def consequences_section(fits: Mapping[str, Fit]) -> Blocks:
    """Set ρ, any effects and the persons side by side, with the best model first."""
    estimates = pd.DataFrame({name: _estimates(fit) for name, fit in fits.items()})
    blocks: Blocks = []
    if not estimates.empty:
        effects = ["the covariates' effects"] * bool(len(estimates.drop("rho", errors="ignore")))
        shown = " and ".join(["ρ"] * ("rho" in estimates.index) + effects)
        heading = Block("heading", f"Estimates of {shown}, with 95% intervals")
        blocks += [heading, table(estimates, verbatim=True)]

    best, fit = next(iter(fits.items()))
    trait, own = fit.family.traits[0], fit.persons().query("n_responses > 0")
    alike = {name: f.persons()[trait] for name, f in fits.items() if trait in f.family.traits}
    if len(alike) < 2:
        return blocks
    means = pd.DataFrame(alike).loc[own.index]
    moves = means.drop(columns=best).sub(means[best], axis=0).div(own[f"{trait}_sd"], axis=0)
    overall = {
        "correlation": means.corr()[best].drop(best),
        "typical move": np.sqrt((moves**2).mean()),
        "persons who move by over 1": (moves.abs() > 1).sum(),
    }
    largest = moves.abs().max(axis=1).nlargest(_MOVERS).rename("largest move")
    return [
        *blocks,
        Block("heading", f"The persons' {trait} under other models than {best}"),
        f"A move is the change in a person's estimate, in units of its SD under {best}. The "
        "typical move is their root mean square.",
        table(pd.DataFrame(overall).rename_axis("model"), {"correlation": ".3f"}),
        Block("heading", f"The persons whose {trait} moves most"),
        table(means.loc[largest.index].join(largest)),
    ]
