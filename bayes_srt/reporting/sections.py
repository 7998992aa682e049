"""The sections that describe data, checks, items and persons."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from bayes_srt import plots
from bayes_srt.checks.result import Checks
from bayes_srt.checks.tally import LEVEL
from bayes_srt.data import ResponseData
from bayes_srt.plots.items import has_slopes
from bayes_srt.plots.parts import PLOTS
from bayes_srt.reporting.page import Block, Blocks, figures, table
from bayes_srt.results.fit import Fit

type Plots = list[tuple[str, Callable[[], Figure]]]

MOST_ROWS = 2000  # of a table in a page
_MISFITS = 10


def data_section(data: ResponseData) -> Blocks:
    """Count what was read, and give the source."""
    shown = data.facts()
    facts = {"responses per person": _range(data.responses_per_person, ",.0f")}
    if data.correct is not None:
        facts["right answers"] = f"{data.correct.mean():.1%}"
    if data.rt is not None:
        facts["times"] = f"from {data.rt.min():.4g} to {data.rt.max():.4g}"
    frame = pd.concat([shown, pd.Series(facts)]).to_frame("")
    return [table(frame), *data.remarks]


def _range(values: Any, form: str) -> str:
    low, middle, high = pd.Series(values).quantile([0, 0.5, 1])
    return (
        f"{low:{form}}"
        if low == high
        else f"median {middle:{form}}, from {low:{form}} to {high:{form}}"
    )


def checks_section(checks: Mapping[str, Checks]) -> Blocks:
    """Show the first model's checks in full, and the others' p-values."""
    (name, first), *others = checks.items()
    blocks: Blocks = [
        f"Each check sets the data against {first.replicates:,} data sets simulated from the "
        "model, and fails if p < 0.05. Where a check looks at many things, such as items, it "
        "takes the largest gap between observed and simulated, in SDs, and names the one with the "
        "largest miss among those beyond chance. In a large sample a small miss fails too."
    ]
    if others:
        p_values = pd.DataFrame({key: own.table["p_value"] for key, own in checks.items()})
        blocks += [
            Block("heading", "p-values under each model"),
            table(p_values.map(_p_value, na_action="ignore"), verbatim=True),
            Block("heading", f"Checks of {name}"),
        ]
    frame = first.table.assign(result=first.table["failed"].map({True: "FAILED", False: "passed"}))
    blocks.append(
        table(frame[["result", "p_value", "worst", "miss", "remedy"]], {"p_value": ".3f"})
    )

    def drawn(names: Any, lead: str) -> Block:
        return figures((lead + frame["meaning"][n], partial(plots.check, first, n)) for n in names)

    passed = frame.index[~frame["failed"]]
    if first.failed:
        blocks.append(drawn(first.failed, "Failed. "))
    if len(passed):
        shown = [drawn(passed, "Passed. A failure would mean: ")]
        blocks.append(Block("folded", shown, "Plots of the checks that passed"))
    return blocks


def _p_value(p: float) -> str:
    return f"{p:.3f}" + " FAILED" * (p < LEVEL)


def folded_table(
    frame: pd.DataFrame, what: str, formats: Mapping[str, str] | None = None
) -> Blocks:
    """Fold a long table away, or say that it is too long for a page."""
    if len(frame) > MOST_ROWS:
        return [f"The table of all {len(frame):,} {what} is too long for this page."]
    return [Block("folded", [table(frame, formats)], f"All {len(frame):,} {what}")]


def _estimates(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.loc[:, ~frame.columns.str.endswith(("_lower", "_upper"))]


def items_section(name: str, fit: Fit) -> Blocks:
    """Plot and tabulate a model's items."""
    shown: Plots = []
    if has_slopes(fit):
        shown.append(("How well each item measures either trait.", partial(plots.slopes, fit)))
    which = "each item" if fit.data.n_items <= 12 else "12 of the items"
    shown += [
        (
            "Where the test measures well: the higher, the smaller the error.",
            partial(plots.information, fit),
        ),
        (f"What the model expects of {which}.", partial(plots.categories, fit)),
    ]
    for own in fit.family.parts:
        if own.kind in PLOTS:
            shown.append((f"{own}: {PLOTS[own.kind][1]}", partial(plots.part, fit, own)))
    return [
        f"Posterior means and SDs under {name}.",
        *fit.item_notes(),
        figures(shown),
        *folded_table(_estimates(fit.items()), "items"),
    ]


def reliability_in_words(fit: Fit) -> str:
    """List the reliability of each trait."""
    *first, last = (f"{r:.2f} for {trait}" for trait, r in fit.reliability().items())
    return " and ".join([", ".join(first)] * bool(first) + [last])


def persons_section(fits: Mapping[str, Fit], checks: Checks) -> Blocks:
    """Describe the population and the persons under the first model."""
    name, fit = next(iter(fits.items()))
    shown: Plots = [("Each point is a person's posterior mean.", partial(plots.persons, fit))]
    if "rho" in fit.idata["posterior"]:
        shown.append(("ρ is positive if abler persons tend to be faster.", partial(plots.rho, fit)))
    trait = fit.family.traits[0]
    if len(alike := {key: own for key, own in fits.items() if trait in own.family.traits}) > 1:
        caption = f"How far the choice of model changes a person's {trait}."
        shown.append((caption, partial(plots.abilities, alike, trait)))

    persons, general = _estimates(fit.persons()), fit.summary()
    misfit = checks.details("person fit")[["gap", "p_value"]].nlargest(_MISFITS, "gap")
    return [
        f"Under {name}, the reliability is {reliability_in_words(fit)}.",
        figures(shown),
        *(
            []
            if general.empty
            else [Block("heading", "Parameters, with 95% intervals"), table(general)]
        ),
        Block("heading", "The persons whom the model fits worst"),
        "The gap is in SDs. Some persons come last by chance, so go by the check of person fit.",
        table(misfit.join(persons), {"p_value": ".3f"}),
        *folded_table(persons, "persons"),
    ]
