"""The statistics that are checked, each with what its failure means."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayes_srt.arrays import Floats
from bayes_srt.checks.design import ENOUGH, Design, Sample, products
from bayes_srt.checks.specific import specific_statistics
from bayes_srt.checks.statistic import Statistic, by_item, either, mean_by_item
from bayes_srt.data import ResponseData

type Own = Mapping[str, Callable[[ResponseData], Any]]

_QUANTILES = [0.1, 0.5, 0.9]
_FIFTHS = ["fastest", "fast", "middle", "slow", "slowest"]
_CLASSES = 20  # of total scores


def statistics_for(sample: Sample, own: Own) -> list[Statistic]:
    """List the statistics that apply to what a model explains."""
    design, scored, timed = sample.design, sample.correct is not None, sample.time is not None
    applies: dict[Callable[[Design], Statistic], bool] = {
        _eigenvalue: timed,
        _shares: scored,
        _time_quantiles: timed and not design.family.outcome.bins,
        _accuracy_by_time: scored and timed,
        _association: scored and timed,
        _item_association: scored and timed,
        _score_dependence: scored,
        _time_dependence: timed,
        _total_scores if scored else _total_times: True,
    }
    usual = [make(design) for make, holds in applies.items() if holds]
    return usual + specific_statistics(sample) + [_own(*entry, sample) for entry in own.items()]


def _eigenvalue(design: Design) -> Statistic:
    n = np.where(design.together >= ENOUGH, design.together, np.inf)

    def compute(sample: Sample) -> float:
        z = design.matrix(sample.standard_time)
        r = products(z, z) / n
        if not design.complete:  # a pair has means and SDs of its own
            mean = products(z, design.given) / n
            sd = np.sqrt((products(z * z, design.given) / n - mean**2).clip(0))
            r = (r - mean * mean.T) / np.where(sd * sd.T > 1e-6, sd * sd.T, np.inf)
        np.fill_diagonal(r, 1)
        return np.linalg.eigvalsh(r)[-1]

    has_speed = "speed" in design.family.traits
    what = "time bins" if design.family.outcome.bins else "times"
    return Statistic(
        "time eigenvalue",
        "number",
        f"First eigenvalue of the items' correlations of {what}",
        (
            "The items' times go together less than the model expects, as when speed is not "
            "normal, or single times are outliers.",
            "Persons differ more in how fast they are throughout than the model allows. "
            + (
                "Its speed does not act on the times as it should." if has_speed else "Add a speed."
            ),
        ),
        compute,
        pd.DataFrame(index=[0]),
    )


def _shares(design: Design) -> Statistic:
    bins = design.family.outcome.bins
    names = bins.score_names if bins else ["right"]
    used, parts = by_item(design, names)

    def compute(sample: Sample) -> Floats:
        if len(names) == 1:
            return design.by_item(sample.correct)[used]
        counts = np.bincount(
            design.item * len(names) + sample.observed, None, len(used) * len(names)
        )
        return counts.reshape(len(used), -1)[used] / design.per_item[used, None]

    return Statistic(
        "category shares",
        "items",
        "Share of responses",
        either("An item has {} answers of some kind than the model can give it.", "fewer", "more"),
        compute,
        parts,
        grain=np.repeat(1 / design.per_item[used], len(names)),
    )


def _time_quantiles(design: Design) -> Statistic:
    used, parts = by_item(design, [f"{share:.0%} quantile" for share in _QUANTILES])
    return Statistic(
        "time quantiles",
        "items",
        "Time",
        either(
            "Some of an item's times are {}.",
            "shorter than the model expects, as with rapid guesses or few slow answers",
            "longer than the model expects, as with a heap at the deadline or few quick answers",
        ),
        lambda sample: sample.time_quantiles(_QUANTILES)[used],
        parts,
        relative=True,
    )


def _accuracy_by_time(design: Design) -> Statistic:
    bins = design.family.outcome.bins
    names = bins.bin_names if bins else _FIFTHS

    def compute(sample: Sample) -> Floats:
        if bins:
            group = bins.bin[sample.observed]
        else:
            cuts = sample.time_quantiles([0.2, 0.4, 0.6, 0.8]).T * (1 + 1e-9)
            group = sum(sample.time > cut[design.item] for cut in cuts)
        counts = np.bincount(group, None, len(names) + 1)
        return (np.bincount(group, sample.correct, len(counts)) / counts.clip(1))[: len(names)]

    return Statistic(
        "accuracy by time",
        "curve",
        "Share of right answers",
        either("Answers of some speed are right {} often than the model expects.", "less", "more"),
        compute,
        pd.DataFrame({"part": names}),
        "Time bin" if bins else "Fifth of each item's times",
    )


def _association(design: Design) -> Statistic:
    return Statistic(
        "accuracy and time within persons",
        "number",
        "Residual correlation of score and time",
        either(
            "Answers on which persons take longer than they usually do are {} more often than the "
            "model expects.",
            "wrong",
            "right",
        ),
        lambda sample: np.mean(sample.score_residual * sample.time_residual),
        pd.DataFrame(index=[0]),
    )


def _item_association(design: Design) -> Statistic:
    return mean_by_item(
        design,
        "accuracy and time by item",
        "Residual correlation of score and time",
        either(
            "On some item, taking longer than one usually does goes with {} answers more than the "
            "model expects.",
            "wrong",
            "right",
        ),
        lambda sample: sample.score_residual * sample.time_residual,
    )


def _dependence(design: Design, what: str, residual: Callable[[Sample], Floats]) -> Statistic:
    def compute(sample: Sample) -> Floats:
        z = design.matrix(residual(sample))
        return products(z, z)[design.pairs] / design.together[design.pairs]

    first, second = (design.data.items[side] for side in design.pairs)
    return Statistic(
        f"dependence of {what}",
        "pairs",
        f"Residual correlation of {what}",
        (
            f"The {what} on two items are less alike than the persons' traits imply, as when "
            "they draw on different skills, or each belongs to a block of its own.",
            f"The {what} on two items go together beyond the persons' traits, as when items share "
            "a text or a strategy. Errors of measurement are then too small.",
        ),
        compute,
        pd.DataFrame({"item": first, "other_item": second}),
    )


def _score_dependence(design: Design) -> Statistic:
    return _dependence(design, "scores", lambda sample: sample.score_residual)


def _time_dependence(design: Design) -> Statistic:
    return _dependence(design, "times", lambda sample: sample.time_residual)


def _total_scores(design: Design) -> Statistic:
    answered, longest = design.per_person > 0, int(design.per_person.max())
    top = longest if longest <= 2 * _CLASSES else _CLASSES

    def compute(sample: Sample) -> Floats:
        share = design.by_person(sample.correct)[answered]
        return np.bincount((share * top + 1e-9).astype(int), None, top + 1) / len(share)

    return Statistic(
        "total scores",
        "curve",
        "Share of persons",
        either(
            "{} persons have some total score than the model expects, so ability may be skewed or "
            "mixed, or some persons guess throughout.",
            "Fewer",
            "More",
        ),
        compute,
        pd.DataFrame({"part": [f"{k / top:.0%}" for k in range(top + 1)]}),
        "Right answers",
        1 / answered.sum(),
    )


def _total_times(design: Design) -> Statistic:
    shares = [0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98]

    def compute(sample: Sample) -> Floats:
        level = design.by_person(design.standardised(np.log(sample.time)))
        return np.quantile(level[design.per_person > 0], shares)

    return Statistic(
        "total times",
        "curve",
        "Mean standardised log time",
        either(
            "Some share of the persons is {} overall than the model expects, so speed may be "
            "skewed or mixed.",
            "faster",
            "slower",
        ),
        compute,
        pd.DataFrame({"part": [f"{share:.0%}" for share in shares]}),
        "Quantile of persons",
    )


def _own(name: str, function: Callable[[ResponseData], Any], observed: Sample) -> Statistic:
    first = function(observed.as_data())
    several = np.ndim(first) > 0
    labels = pd.Series(first).index if np.ndim(first) == 1 else pd.RangeIndex(1)

    def compute(sample: Sample) -> Floats:
        given = function(sample.as_data())
        values = np.asarray(given.reindex(labels) if isinstance(given, pd.Series) else given)
        if not (
            values.dtype.kind in "biuf"
            and values.shape == labels.shape[:several]
            and np.isfinite(values).all()
        ):
            raise ValueError(
                f"The statistic {name!r} must return a finite number, or a Series of those with "
                f"the same labels for every replicate; got {given!r:.200}"
            )
        return values

    return Statistic(
        str(name),
        "curve" if several else "number",
        str(name),
        either("This statistic of yours is {} than the model expects.", "lower", "higher"),
        compute,
        pd.DataFrame({"part": labels.to_flat_index()} if several else {}, range(len(labels))),
        "Part",
    )


def person_fit(design: Design) -> Statistic:
    """Declare the check whose values come with each `Replicate`; it picks those who responded."""
    answered = design.per_person > 0
    meaning = (
        "Some persons' responses are too improbable at their own traits, as with guessing, "
        "preknowledge or a change of pace. Their estimates deserve less trust."
    )
    return Statistic(
        "person fit",
        "persons",
        "Minus the log-likelihood",
        (meaning, meaning),  # only large values are a misfit
        lambda misfit: misfit[answered],
        pd.DataFrame({"person": design.data.persons[answered]}),
    )
