"""The report on one model or several."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd

from bayes_srt import plots
from bayes_srt.checks.result import Checks
from bayes_srt.comparison.entries import Entry, evidence_of
from bayes_srt.comparison.factor import factor_of, format_exp
from bayes_srt.comparison.table import compare
from bayes_srt.posterior.chains import ConvergenceWarning
from bayes_srt.reporting import sections
from bayes_srt.reporting.choice import consequences_section, search_section
from bayes_srt.reporting.methods import methods_section
from bayes_srt.reporting.page import Block, Blocks, figures, listed, table
from bayes_srt.results.fit import Fit
from bayes_srt.selection.result import Search

_SMALL_ELPD = 4
_COLUMNS = {
    "log_bf": "log Bayes factor",
    "se": "SE of evidence",
    "probability": "probability",
    "reliable": "reliable",
    "elpd_diff": "ELPD difference",
    "elpd_diff_se": "its SE",
    "aic": "AIC",
    "bic": "BIC",
    "n_parameters": "parameters",
    "ability_reliability": "reliability of ability",
}


def rank(entries: Mapping[str, Entry]) -> pd.DataFrame | None:
    """Compare the models if there are several. The report states what `compare` would warn of."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return compare(entries) if len(entries) > 1 else None


def comparison_sections(
    entries: Mapping[str, Entry],
    ranking: pd.DataFrame | None,
    checks: Mapping[str, Checks],
    problems: Sequence[str],
    calls: Mapping[str, str],
    search: Search | None,
) -> dict[str, Blocks]:
    """Write the sections, with the details of the best model that has a fit."""
    order = list(entries if ranking is None else ranking.index)
    fits = {name: fit for name in order if isinstance(fit := entries[name], Fit)}
    best, fit = next(iter(fits.items()))
    doubts = [*problems, *_doubts(entries, ranking is not None)]
    trust = "Every fit converged" + ", and every Bayes factor passed its checks" * (
        len(entries) > 1
    )
    conclusion = [
        *([Block("verdict", _alone(best, fit))] if ranking is None else _verdict(entries, ranking)),
        *(
            listed("alert", "Do not rely on this report as it stands.", doubts)
            or [f"The computations can be trusted. {trust}."]
        ),
        *filter(None, [fit.likelihood.graph.description.selection_note]),
        *fit_in_words(best, checks[best]),
        *checks[best].advice(),
        *checks[best].skipped_lines(),
        *fit.notes(),
    ]
    changes = consequences_section(fits) if len(fits) > 1 else []
    return {
        "Conclusion": conclusion,
        "Data": sections.data_section(fit.data),
        **({} if ranking is None else {"Comparison": _comparison(ranking)}),
        **({"Search for parts": search_section(search)} if search else {}),
        **({"What the choice of model changes": changes} if changes else {}),
        "Predictive checks": sections.checks_section({name: checks[name] for name in fits}),
        "Items": sections.items_section(best, fit),
        "Persons": sections.persons_section(fits, checks[best]),
        "To repeat this": methods_section(fits, calls),
    }


def _alone(name: str, fit: Fit) -> str:
    reliability = sections.reliability_in_words(fit)
    return f"{name} is compared with no other model. Its reliability is {reliability}."


def _verdict(entries: Mapping[str, Entry], ranking: pd.DataFrame) -> Blocks:
    (best, second), among = ranking.index[:2], f"Of {len(ranking)} models"
    if not ranking["reliable"].all():
        words = f"{among}, {best} comes first, but not all the evidence is reliable."
        return [Block("verdict", f"No conclusion is safe. {words}")]

    factor = factor_of(evidence_of({name: entries[name] for name in (best, second)}))
    words = f"the data favour {best}. The evidence for it over {second} is {factor.strength}."
    if undecided := factor.favours == "neither" or factor.log_bf < 1:
        words = f"{best} and {second} come first, and the data do not tell them apart."
    figure = (
        f"The Bayes factor over {second}{', the runner-up,' * (len(ranking) > 2)} is "
        f"{format_exp(factor.log_bf)} (log {factor.log_bf:z,.1f}, SE {factor.se:.2g})."
    )
    if "elpd" in ranking and ranking["elpd"].notna().iloc[:2].all():
        predicts, gap = ranking["elpd"].idxmax(), ranking.loc[best]
        figure += (
            f" Leaving out one person at a time, {best} also predicts best."
            if predicts == best
            else f" But {predicts} predicts new persons better, by {-gap['elpd_diff']:.1f} in ELPD "
            f"(SE {gap['elpd_diff_se']:.1f})."
        )
        if not undecided and -gap["elpd_diff"] > max(gap["elpd_diff_se"], _SMALL_ELPD):
            words += f" Yet {predicts} predicts better, so this may rest on the priors."
    return [Block("verdict", f"{among}, {words}"), figure]


def _doubts(entries: Mapping[str, Entry], compared: bool) -> list[str]:
    """List each model's failed diagnostics."""
    problems = {
        name: [*(entry.diagnostics.problems if isinstance(entry, Fit) else ())]
        for name, entry in entries.items()
    }
    for name, evidence in evidence_of(entries).items() if compared else ():
        problems[name] += evidence.problems
    return [
        f"{name}: {line.replace('`', '')}"
        for name, own in problems.items()
        for line in dict.fromkeys(own)
    ]


def fit_in_words(name: str, checks: Checks) -> Blocks:
    """Say whether a model reproduces the data."""
    count = len(checks.table)
    if not checks.failed:
        return [f"{name} passes all {count} predictive checks."]
    title = f"But {name} fails {len(checks.failed)} of {count} predictive checks."
    lines = (f"{check.capitalize()}. {checks.finding(check)}" for check in checks.failed)
    return listed("list", title, lines)


def _comparison(ranking: pd.DataFrame) -> Blocks:
    frame = ranking.assign(reliable=ranking["reliable"].map({True: "yes", False: "NO"}))
    frame = frame[[name for name in _COLUMNS if name in frame]].rename(columns=_COLUMNS)
    formats = dict.fromkeys(["ELPD difference", "its SE", "AIC", "BIC"], "z,.1f")
    formats |= {"probability": ".3f", "SE of evidence": ".3f", "parameters": ",.0f"}
    shown = [
        (
            "How much less probable the data are under each model than under the best.",
            partial(plots.comparison, ranking),
        )
    ]
    if "elpd" in ranking and ranking["elpd"].count() > 1:
        caption = "How well each model predicts a person who was left out."
        shown.append((caption, partial(plots.comparison, ranking, "elpd")))
    return [
        "Bayes factors come from bridge sampling, and are graded as by Kass and Raftery (1995). "
        "They depend on the priors. The probabilities hold among these models only, at equal "
        "prior odds. A wrong model can show the higher reliability.",
        table(frame, formats),
        *listed("list", "", (f"{name}: {note}" for name, note in ranking["notes"].items() if note)),
        figures(shown),
    ]
