"""Sampling and maximising, against the peers. Compiling is not counted, and tuning is."""

from collections.abc import Callable
from pathlib import Path

import pymc as pm

import bayes_srt as bs
from benchmarks import peers
from benchmarks.timing import QUIET, cpu_seconds, efficiency, reference_set, responses, show, timed

COMPARED = ["ability_slope", "speed_slope", "intercept", "rho"]


def warm(factory: Callable[..., pm.Model], data: bs.ResponseData) -> list[str]:
    """Compile what a fit needs, and name its item parameters and ρ."""
    few = data.select(persons=data.persons[:150])
    return list(bs.sample(factory(few), draws=20, chains=2, tune=20, **QUIET).parameters)


def default_fit(factory: Callable[..., pm.Model], data: bs.ResponseData) -> tuple[bs.Fit, dict]:
    """Time a fit from the data on, with its mode, diagnostics and person draws."""
    names, fits = warm(factory, data), []
    row = efficiency(lambda: fits.append(bs.sample(factory(data), **QUIET)) or fits[0].idata, names)
    return fits[0], row


def sampling(folder: Path) -> None:
    """Effective draws per CPU second of srt_2d, against Stan and plain PyMC."""
    for name in "sim_complete", "sim_sparse", "mars":
        data = reference_set(name)
        samplers = {
            "PyMC": peers.with_nutpie(peers.plain_pymc(data)),
            "Stan": peers.with_stan(data, folder),
        }
        rows = {(name, peer): efficiency(run, COMPARED) for peer, run in samplers.items() if run}
        ours = default_fit(bs.models.srt_2d, data)[1]
        ours["ratio"] = ours["ESS / s"] / max(row["ESS / s"] for row in rows.values())
        show(rows | {(name, "bayes_srt"): ours})


def models(_: Path) -> None:
    """Every factory against its explicit form, with its evidence and checks."""
    data, rows = responses(500, 15), {}
    for name in (name for name in bs.models.__all__ if name != "custom"):
        options = {"suspect": range(5)} if name == "speed_shift" else {}

        def factory(data: bs.ResponseData, name: str = name, **others: str) -> pm.Model:
            return getattr(bs.models, name)(data, **options, **others)  # noqa: B023

        fit, ours = default_fit(factory, data)
        theirs = efficiency(
            peers.with_nutpie(factory(data, persons="explicit")), list(fit.parameters)
        )
        rows[name] = {
            "sample s": ours["wall s"],
            "evidence / fit": timed(fit.evidence)[1] / ours["wall s"],
            "check / fit": timed(bs.check, fit)[1] / ours["wall s"],
            "ESS / s": ours["ESS / s"],
            "explicit": theirs["ESS / s"],
            "ratio": ours["ESS / s"] / theirs["ESS / s"],
        }
    show(rows)


def maximizing(folder: Path) -> None:
    """CPU seconds of maximize with standard errors, against mirt."""
    rows = {}
    bs.maximize(bs.models.srt_2d(responses(200, 8)))
    for name in "sim_complete", "sim_sparse", "chess":
        data, start = reference_set(name), cpu_seconds()
        ml = bs.maximize(bs.models.srt_2d(data))
        ours = cpu_seconds() - start
        theirs, log_likelihood = peers.mirt(data, folder)
        gain = ml.log_likelihood - log_likelihood
        rows[name] = {
            "ours": ours,
            "mirt": theirs,
            "ratio": theirs / ours,
            "log-likelihood gain": gain,
        }
    show(rows)


def cores(_: Path) -> None:
    """Seconds of a default fit on one core and on two, and of its evidence and checks."""
    data = reference_set("sim_complete")
    warm(bs.models.srt_2d, data)
    (_, one), (fit, two) = (
        timed(bs.sample, bs.models.srt_2d(data), cores=n, **QUIET) for n in (1, 2)
    )
    after = {"evidence": timed(fit.evidence)[1], "check": timed(bs.check, fit)[1]}
    show({"sim_complete": {"one": one, "two": two, "ratio": one / two} | after})


def credential(_: Path) -> None:
    """Time the lognormal model, the screen and the tests of one person on the credential data."""
    data = reference_set("credential")
    fit, row = default_fit(bs.models.lognormal_hierarchical, data)
    show({"lognormal_hierarchical": row})
    suspect, items = data.item_info["compromised"], fit.items()
    warm(lambda few: bs.models.speed_shift(few, suspect), data)
    calls = {
        "speed_shift_test": lambda: bs.speed_shift_test(data, suspect, items=items),
        "with scores": lambda: bs.speed_shift_test(data, suspect, items=items, scores=True),
        "change_point": lambda: bs.change_point(data, items=items),
        "person_fit": lambda: bs.person_fit(data, items=items),
    }
    rows = {name: {"s": min(timed(call)[1] for _ in range(5))} for name, call in calls.items()}
    show(rows | {"screen": {"s": timed(bs.screen, data, suspect, **QUIET)[1]}})
