"""Tests of one person at a time, with the items taken as known."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, ndtri

from bayes_srt.arguments import check_rate
from bayes_srt.arrays import Floats
from bayes_srt.data import ResponseData
from bayes_srt.data.responses import check_data
from bayes_srt.data.suspect import suspect_mask
from bayes_srt.detection.contrast import Contrast, verdict_table
from bayes_srt.detection.items import Items, known_items
from bayes_srt.detection.scores import gain_log_bf, score_statistics
from bayes_srt.detection.shift import Prior
from bayes_srt.detection.speeds import COHORT, Speeds, standardised
from bayes_srt.posterior.chains import warn
from bayes_srt.results.diagnostics import ItemWarning


def speed_shift_test(
    data: ResponseData,
    suspect: Any,
    *,
    items: Items = None,
    prior: Mapping[str, float] | None = None,
    false_positive_rate: float = 0.05,
    scores: bool = False,
) -> pd.DataFrame:
    """Test for each person whether they were faster on the suspect items (Xin et al.).

    Each person is tested alone, so 5% of 2,000 honest persons are 100 flags. To decide
    whom to look into, use `screen`.

    Parameters
    ----------
    data : ResponseData
        Persons may have had different items.
    suspect : sequence of labels, or boolean mask over ``data.items``
        The items that may have leaked. All others are secure.
    items : DataFrame, Fit or MaximumLikelihood, optional
        A table by item of ``time_intensity`` and ``time_precision``, or a fit that has them.
        By default they are calibrated on the data, by maximum likelihood.
    prior : dict, optional
        Any of ``speed_mean`` (0), ``speed_sd`` (the fit's, or else estimated from the data),
        ``shift_mean`` (0), ``shift_sd`` (0.5) and their ``correlation`` (0): a normal prior for
        the speed on secure items, and for the shift from that to the speed on suspect ones.
    false_positive_rate : float
        The share of persons without a shift whom the calibrated thresholds flag.
    scores : bool
        Test the scores too. `items` then needs ``ability_slope``, and ``intercept`` or
        ``difficulty``.

    Returns
    -------
    DataFrame
        By person:

        - ``slr`` and its ``p_value``; ``log_bf`` of a positive shift against none; ``pp``, the
          posterior probability that the shift is positive.
        - ``log_bf_threshold`` and ``pp_threshold``, calibrated for the person's own items.
        - ``slr_flag`` and ``bayes_flag`` at the `false_positive_rate`; ``paper_bf_flag`` for
          BF > 1, and ``paper_pp_flag`` for PP > 0.95.
        - With scores: ``l_s`` and ``l_st`` with their p-values, the three abilities,
          ``score_log_bf`` and ``joint_log_bf``.
        - ``speed_secure``, ``speed_suspect``, ``speed_all``, ``n_secure`` and ``n_suspect``.
        - ``reason``, for a person who gets no verdict; otherwise empty.

        Its ``attrs`` hold the ``suspect`` items and the ``prior`` that were used.

    Warns
    -----
    ItemWarning
        If the items do not fit the cohort as a whole.

    Examples
    --------
    >>> data = ResponseData.from_arrays(rt=[[50, 61, 47, 58], [52, 60, 9, 12]], items=[7, 8, 9, 10])
    >>> table = pd.DataFrame({"time_intensity": 4.0, "time_precision": 2.0}, data.items)
    >>> speed_shift_test(data, [9, 10], items=table)["slr"].round(2).tolist()
    [0.11, 3.36]
    """
    mask = suspect_mask(check_data(data).items, suspect)
    critical = -ndtri(check_rate("false_positive_rate", false_positive_rate))
    known = known_items(data, items, scores)
    contrast = Contrast(Speeds(known), mask)
    secure, listed = contrast.secure, contrast.suspect
    belief = Prior.of(prior, known.population, contrast.speeds.informative(secure))

    slr, shift = standardised(listed, secure), belief.update(secure, listed)
    threshold = belief.quantile_without_shift(secure, listed, critical)
    log_bf, log_bf_threshold = (
        s.log_odds(1) - belief.shift.log_odds(1) for s in (shift, threshold)
    )
    verdicts = {
        "slr": slr,
        "p_value": ndtr(-slr),
        "log_bf": log_bf,
        "pp": ndtr(shift.z),
        "log_bf_threshold": log_bf_threshold,
        "pp_threshold": ndtr(threshold.z),
        "slr_flag": slr > critical,
        "bayes_flag": shift.z > threshold.z,
        "paper_bf_flag": log_bf > 0,
        "paper_pp_flag": ndtr(shift.z) > 0.95,
    }
    if scores:
        gain = gain_log_bf(known, contrast.listed)
        verdicts |= score_statistics(known, contrast.listed, slr)
        verdicts |= {"score_log_bf": gain, "joint_log_bf": log_bf + gain}
    contrast.speeds.warn_of_misfit()
    _warn_of_drift(slr[contrast.judged])
    table = contrast.table(verdicts, {})
    table.attrs["prior"] = vars(belief).copy()
    return table


def _warn_of_drift(slr: Floats) -> None:
    if len(slr) >= COHORT and abs(median := np.median(slr)) > 0.4 + 4 / np.sqrt(len(slr)):
        warn(
            f"The median SLR is {median:.2f}, so the cohort as a whole differs from `items` on the "
            "suspect items. If those have drifted, the flags are wrong: use bayes_srt.screen.",
            ItemWarning,
        )


def person_fit(data: ResponseData, *, items: Items = None) -> pd.DataFrame:
    """Test whether each person's times scatter more than one constant speed allows.

    Any cause counts, such as a pause or a few guesses. Real times have heavier tails than the
    lognormal model, so expect many more small p-values than chance would give.

    Parameters
    ----------
    data : ResponseData
    items : DataFrame, Fit or MaximumLikelihood, optional
        As for `speed_shift_test`.

    Returns
    -------
    DataFrame
        By person: ``chi_square``, which is Σ α² (ln t - β + speed)²; its ``df``, one less than
        the responses; ``p_value``; ``speed_all``; and the ``reason`` for any missing verdict.
    """
    speeds = Speeds(known_items(check_data(data), items))
    speeds.warn_of_misfit()
    chi_square, df = speeds.chi_square, speeds.data.responses_per_person - 1
    speed = speeds.informative(speeds.overall).speed
    return verdict_table(
        data.persons,
        {"chi_square": chi_square, "df": df, "p_value": chdtrc(df, chi_square)},
        {"speed_all": speed},
        speeds.reasons,
    )
