"""From fits or a screen to a report."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from bayes_srt.checks.result import Checks
from bayes_srt.checks.run import check
from bayes_srt.comparison.entries import Entry
from bayes_srt.detection.screening import Screen
from bayes_srt.models.description import description_of
from bayes_srt.reporting.comparison import comparison_sections, rank
from bayes_srt.reporting.page import Report, page_path
from bayes_srt.reporting.screening import screen_sections
from bayes_srt.results.fit import Fit
from bayes_srt.results.result import Result
from bayes_srt.selection.result import Search


def report(
    results: Mapping[Any, Entry] | Fit | Screen,
    path: str | PathLike[str] | None = None,
    *,
    title: str | None = None,
    checks: Mapping[Any, Checks] | Checks | None = None,
    search: Search | None = None,
) -> Report:
    """Write a report as one HTML file, with the conclusion first.

    Parameters
    ----------
    results : mapping from name to Fit, or a Fit, or a Screen
        Several models must explain the same observations. Beside fits, there may be the
        `Evidence` of other models.
    path : path, optional
        Such as "report.html". Without one, the report is only returned.
    title : str, optional
    checks : mapping from name to Checks, or those of a single fit or screen, optional
        Ones that you have made, as with statistics of your own. The others are made here.
    search : Search, optional
        The one that chose a model's parts, whose steps the report then shows.

    Returns
    -------
    Report

    Raises
    ------
    DataError
        If two of the models explain different things.
    """
    target = None if path is None else page_path(path)
    page = compose(results, title, checks, search=search)
    if target is not None:
        page.save(target)
    return page


def compose(
    results: Any,
    title: str | None,
    checks: Any,
    problems: Sequence[str] = (),
    calls: Mapping[str, str] = {},
    search: Search | None = None,
) -> Report:
    """Make the page, with any ``problems`` beside its conclusion and ``calls`` at its end."""
    single = results.fit if isinstance(results, Screen) else results
    entries = _named({single.family.title: single} if isinstance(single, Result) else results)
    fits = {name: entry for name, entry in entries.items() if isinstance(entry, Fit)}
    if not fits:
        raise TypeError("A report needs at least one Fit, as from bayes_srt.sample.")
    if not isinstance(search, Search | None):
        raise TypeError(f"`search` must come from bayes_srt.search; got {type(search).__name__}.")
    if search:
        searched = description_of(search.model).data.to_frame()
        if not any(searched.equals(fit.data.to_frame()) for fit in fits.values()):
            raise ValueError("The `search` was made on other data than the fits. Leave it out.")
    if isinstance(checks, Checks) and len(fits) == 1:
        checks = dict.fromkeys(fits, checks)
    given = _named(checks) if checks else {}
    for name, own in given.items():
        if not (isinstance(own, Checks) and name in fits and own.belongs_to(fits[name])):
            raise ValueError(f"The `checks` of {name!r} were not made from a fit of that name.")

    ranking = rank(entries)
    checked = {name: given.get(name) or check(fit) for name, fit in fits.items()}
    calls = {**calls, **{f"Checks of {name}": own.call for name, own in checked.items()}}
    if isinstance(results, Screen):
        sections = screen_sections(results, checked[next(iter(fits))], problems, calls)
        return Report(title or "Screen for speed shifts", sections)
    sections = comparison_sections(entries, ranking, checked, problems, calls, search)
    return Report(title or ("Model report" if ranking is None else "Model comparison"), sections)


def _named(entries: Any) -> dict[str, Any]:
    if not isinstance(entries, Mapping) or len({*map(str, entries)}) < len(entries):
        raise TypeError(
            "Pass a dict with a name for each model, as in {'1D': fit_1d, '2D': fit_2d}; "
            f"got {type(entries).__name__}."
        )
    return {str(name): entry for name, entry in entries.items()}
