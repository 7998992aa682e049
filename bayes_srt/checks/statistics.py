"""The statistics that are checked, each with what its failure means."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from bayes_srt.checks.design import ENOUGH, Design, Sample, products
from bayes_srt.data import ResponseData
from bayes_srt.marginal.lattice import Floats
from bayes_srt.models.families.categorical import Binned, Categorical

type Own = Mapping[str, Callable[[ResponseData], Any]]
type Kind = Literal["number", "items", "pairs", "curve", "persons"]

_QUANTILES = [0.1, 0.5, 0.9]
_FIFTHS = ["fastest", "fast", "middle", "slow", "slowest"]
_CLASSES = 20  # of total scores


class Statistic(NamedTuple):
    """One number or several, computed alike from observed and replicated responses."""

    name: str
    kind: Kind
    quantity: str  # what its values are
    meaning: str
    compute: Callable[[Any], Any]  # of a `Sample`
    parts: pd.DataFrame  # a row per value, with any of the columns part, item and other_item
    axis: str = ""  # what the parts of a curve are
    grain: Any = 0  # what one response more adds to a share
    meaning_if_low: str = ""  # of a number, if it differs


def statistics_for(sample: Sample, own: Own) -> list[Statistic]:
    """List the statistics that apply to what a model explains."""
    design, scored, timed = sample.design, sample.correct is not None, sample.time is not None
    applies: dict[Callable[[Design], Statistic], bool] = {
        _eigenvalue: timed,
        _shares: scored,
        _time_quantiles: timed and not isinstance(design.family, Categorical),
        _accuracy_by_time: scored and timed,
        _association: scored and timed,
        _item_association: scored and timed,
        _score_dependence: scored,
        _time_dependence: timed,
        _total_scores if scored else _total_times: True,
    }
    usual = [make(design) for make, holds in applies.items() if holds]
    return usual + [_own(*entry, sample) for entry in own.items()]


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
    what = "time bins" if isinstance(design.family, Binned) else "times"
    return Statistic(
        "time eigenvalue",
        "number",
        f"First eigenvalue of the items' correlations of {what}",
        "Persons differ more in how fast they are throughout than the model allows. "
        + ("Its speed does not act on the times as it should." if has_speed else "Add a speed."),
        compute,
        pd.DataFrame(index=[0]),
        meaning_if_low="The items' times go together less than the model expects, as when speed "
        "is not normal, or single times are outliers.",
    )


def _by_item(design: Design, parts: list[str]) -> tuple[Any, pd.DataFrame]:
    """Mark the items with enough responses, and list their parts."""
    used = design.per_item >= ENOUGH
    items = design.data.items[used]
    return used, pd.DataFrame({"part": parts * len(items), "item": items.repeat(len(parts))})


def _shares(design: Design) -> Statistic:
    family = design.family
    names = family.bins.score_names if isinstance(family, Binned) else ["right"]
    used, parts = _by_item(design, names)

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
        "An item has more or fewer answers of some kind than the model can give it.",
        compute,
        parts,
        grain=np.repeat(1 / design.per_item[used], len(names)),
    )


def _time_quantiles(design: Design) -> Statistic:
    used, parts = _by_item(design, [f"{share:.0%} quantile" for share in _QUANTILES])
    return Statistic(
        "time quantiles",
        "items",
        "Time",
        "An item's times have another shape than the model's, as with rapid guesses or a heap at "
        "the deadline.",
        lambda sample: sample.time_quantiles(_QUANTILES)[used],
        parts,
    )


def _accuracy_by_time(design: Design) -> Statistic:
    family = design.family
    names = family.bins.bin_names if isinstance(family, Binned) else _FIFTHS

    def compute(sample: Sample) -> Floats:
        if isinstance(family, Binned):
            group = family.bins.bin[sample.observed]
        else:
            cuts = sample.time_quantiles([0.2, 0.4, 0.6, 0.8]).T * (1 + 1e-9)
            group = sum(sample.time > cut[design.item] for cut in cuts)
        counts = np.bincount(group, None, len(names) + 1)
        return (np.bincount(group, sample.correct, len(counts)) / counts.clip(1))[: len(names)]

    return Statistic(
        "accuracy by time",
        "curve",
        "Share of right answers",
        "Fast or slow answers are right more or less often than the model expects.",
        compute,
        pd.DataFrame({"part": names}),
        "Time bin" if isinstance(family, Binned) else "Fifth of each item's times",
    )


def _association(design: Design) -> Statistic:
    return Statistic(
        "accuracy and time within persons",
        "number",
        "Residual correlation of score and time",
        "Answers on which persons take longer than they usually do are right more often than the "
        "model expects.",
        lambda sample: np.mean(sample.score_residual * sample.time_residual),
        pd.DataFrame(index=[0]),
        meaning_if_low="Answers on which persons take longer than they usually do are wrong more "
        "often than the model expects.",
    )


def _item_association(design: Design) -> Statistic:
    used, parts = _by_item(design, ["correlation"])
    return Statistic(
        "accuracy and time by item",
        "items",
        "Residual correlation of score and time",
        "On some item, taking longer than one usually does goes with right or wrong answers in a "
        "way that the model lacks.",
        lambda sample: design.by_item(sample.score_residual * sample.time_residual)[used],
        parts.drop(columns="part"),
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
        f"The {what} on two items go together beyond the persons' traits, as when items share a "
        "text or a strategy. Errors of measurement are then too small.",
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
        "Total scores have another distribution than the model gives, so ability may be skewed or "
        "mixed, or some persons guess throughout.",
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
        "The persons' overall times have another distribution than the model gives, so speed may "
        "be skewed or mixed.",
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
        "The model does not reproduce this statistic of yours.",
        compute,
        pd.DataFrame({"part": labels.to_flat_index()} if several else {}, range(len(labels))),
        "Part",
    )


def person_fit(design: Design) -> Statistic:
    """Declare the check whose values come with each `Replicate`; it picks those who responded."""
    answered = design.per_person > 0
    return Statistic(
        "person fit",
        "persons",
        "Minus the log-likelihood",
        "Some persons' responses are too improbable at their own traits, as with guessing, "
        "preknowledge or a change of pace. Their estimates deserve less trust.",
        lambda misfit: misfit[answered],
        pd.DataFrame({"person": design.data.persons[answered]}),
    )
