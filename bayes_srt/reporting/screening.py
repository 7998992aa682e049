"""The report on a screen for speed shifts."""

from collections.abc import Mapping, Sequence
from functools import partial

from bayes_srt import plots
from bayes_srt.checks.result import Checks
from bayes_srt.detection.screening import Screen
from bayes_srt.reporting import sections
from bayes_srt.reporting.methods import methods_section
from bayes_srt.reporting.page import Block, Blocks, figures, listed, table

_LEAST, _PLOTTED, _LEAKS = 10, 6, 15
_FORMATS = {"probability": ".3f", "leak_log_bf": "z,.1f"}


def screen_sections(
    screen: Screen, checks: Checks, problems: Sequence[str], calls: Mapping[str, str]
) -> dict[str, Blocks]:
    """Write the sections."""
    fit, name = screen.fit, screen.fit.family.title
    scope, flags, *findings = screen.findings()
    doubts = [*problems, *(line.replace("`", "") for line in fit.diagnostics.problems)]
    misfit = (
        f"The model fails {len(checks.failed)} of {len(checks.table)} predictive checks "
        f"({', '.join(checks.failed)}), and the false discovery rate holds only as far as it fits. "
        "To see how many flags a list gives by chance, screen with items that cannot have leaked."
    )
    return {
        "Conclusion": [
            Block("verdict", flags),
            f"{scope}.",
            *findings,
            *(
                listed("alert", "Do not rely on this report as it stands.", doubts)
                or ["The fit converged."]
            ),
            misfit
            if checks.failed
            else f"The model passes all {len(checks.table)} predictive checks.",
            *checks.skipped_lines(),
            *fit.notes(),
        ],
        "Data": sections.data_section(fit.data),
        "Persons": _persons(screen),
        "Items": _items(screen),
        "Predictive checks": sections.checks_section({name: checks}),
        "To repeat this": methods_section(
            {name: fit}, {"Screen": f"bs.Screen(fit, fdr={screen.fdr})", **calls}
        ),
    }


def _persons(screen: Screen) -> Blocks:
    persons = screen.persons().sort_values(["probability", "shift"], ascending=False)
    persons = persons.drop(columns=["reason"] * (not persons["reason"].any()))
    top = persons.dropna(subset="probability")[
        : min(max(screen.n_flagged, _LEAST), sections.MOST_ROWS)
    ]
    caption = "Times of a flagged person. Under a shift, the suspect items lie below the line."
    shown = [("Speed on each set of items.", partial(plots.speeds, screen))]
    shown += [
        (caption, partial(plots.person_times, screen, p))
        for p in top.index[: min(screen.n_flagged, _PLOTTED - 1)]
    ]
    return [
        "The persons with the highest probability of being in the faster group. A shift of 0.3 is "
        "26% less time on the suspect items than their own speed on the others implies.",
        table(top.drop(columns=["speed_all", "n_secure", "n_suspect"]), _FORMATS),
        figures(shown),
        *sections.folded_table(persons, "persons", _FORMATS),
    ]


def _items(screen: Screen) -> Blocks:
    items = screen.items()
    if not screen.n_flagged:
        return [
            "With nobody flagged, the data say little about which items leaked.",
            *sections.folded_table(items, "items", _FORMATS),
        ]
    return [
        "The items with the most evidence that the faster group was fast on them, whether or not "
        "they are on the list. A log Bayes factor above 3 is strong evidence.",
        table(items.nlargest(_LEAKS, "leak_log_bf"), _FORMATS),
        *sections.folded_table(items, "items", _FORMATS),
    ]
