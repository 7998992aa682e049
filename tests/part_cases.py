"""Every part on every kind of family that takes it, with parameters to simulate from."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import bayes_srt as bs
from bayes_srt.models.description import description_of
from tests import part_equations as own
from tests.cases import CASES, CUTS, N_ITEMS, Case, spread


@dataclass
class PartCase(Case):
    guess: Callable = own.guess
    TEXT, AREA = (0, 1, 2, 5), (1, 3, 4)

    def simulate(self, n_persons, changes=None, **more):
        more = {"random_order": "drift_mean" in self.truth} | more
        return super().simulate(n_persons, changes, **more)


def _centred(values):
    return values - values.mean()


def _listed(items, values):
    return np.isin(range(len(values)), items) * values


FACTORS = {
    "text": bs.parts.factor("text", PartCase.TEXT),
    "area": bs.parts.factor("area", PartCase.AREA, on="time"),
}
ADDED = {
    "speed_slopes": {"speed_slope": np.exp(_centred(np.log(spread(0.6, 1.6))))},
    "ability_in_time": {"time_on_ability": _centred(spread(-0.3, 0.3))},
    "spread": {"spread_sd": 0.3, "rho_ability_spread": -0.3, "rho_speed_spread": 0.5},
    "skew": {"time_skew": spread(-0.4, 0.5), "time_tail": spread(0.7, 1.3)},
    "dependence": {"dependence_slope": spread(-0.8, 0.2), "dependence_curve": spread(-0.3, 0.1)},
    "hurrying": {"hurry_onset": 0.7, "hurry_rate": 2.5},
    "time_floor": {"floor_time": 4.0},
    "drift": {
        "drift_sd": 0.6,
        "drift_mean": 0.3,
        "rho_ability_drift": 0.2,
        "rho_speed_drift": -0.3,
    },
    "guessing": {"guessing": spread(0.1, 0.3)},
    "rapid_guessing": {
        "guess_log_odds": spread(-3, -1.5),
        "guess_time": 2.5,
        "guess_time_precision": 1.5,
        "guess_accuracy": 0.25,
        "disengagement_sd": 1.3,
        "rho_ability_disengagement": -0.1,
        "rho_speed_disengagement": 0.3,
    },
    "text": {"text_loading": _listed(PartCase.TEXT, spread(0.7, 1.4)), "rho_speed_text": 0.2},
    "area": {"area_loading": _listed(PartCase.AREA, spread(0.3, 0.6)), "rho_ability_area": 0.2},
}


def with_parts(name, *parts, equation=None, guess=own.guess, **options):
    """Add parts to a case, and leave out the parameters that it cannot have."""
    case = CASES[name]
    truth = case.truth | {name: v for part in parts for name, v in ADDED[part].items()}
    lacking = [] if "ability_slope" in truth else ["rho_ability", "guess_accuracy"]
    lacking += [] if {"speed_sd", "speed_slope"} & {*truth} else ["rho_speed"]
    lacking += ["rho_ability_area"] * ("ability_in_time" in parts)
    truth = {name: v for name, v in truth.items() if not name.startswith(tuple(lacking))}
    equation = equation or (own.lognormal if "speed_sd" in truth else case.equation)
    options |= case.options | {"parts": [FACTORS.get(part, part) for part in parts]}
    return PartCase(case.factory, equation, truth, options, case.deadline, guess)


def _floored(name):
    return with_parts(name, "guessing", equation=own.floored(CASES[name].equation))


def _seldom_fast(case):
    intercept = case.truth["intercept"]
    slow = np.arange(intercept.shape[1]) < intercept.shape[1] - 1
    return replace(case, truth=case.truth | {"intercept": intercept + 3.5 * slow})


def _binned(name, *parts, late=False):
    censored = name == BOTH
    equation = own.binned(own.lognormal if censored else CASES[name].equation, CUTS, censored, late)
    options = {"cuts": CUTS, "guess": own.binned(own.guess, CUTS, True, late)}
    return with_parts(name, *parts, equation=equation, **options | ({"late": True} if late else {}))


BOTH, IN_TWO = "lognormal_hierarchical censored", own.binned(own.guess, [0.5], True)
SINGLE = {part: with_parts(BOTH, part) for part in ADDED}
PART_CASES = SINGLE | {
    "six at once": with_parts(BOTH, *list(ADDED)[:5], "guessing"),
    "all": with_parts(BOTH, *ADDED),
    "times alone, rapid_guessing": with_parts("lognormal", "rapid_guessing"),
    "srt_2d, drift": with_parts("srt_2d", "drift"),
    "srt_2d, text": with_parts("srt_2d", "text"),
    "srt_2d, area": with_parts("srt_2d", "area"),
    "srt_2d, rapid_guessing": _seldom_fast(with_parts("srt_2d", "rapid_guessing", guess=IN_TWO)),
    "nominal late, rapid_guessing": _seldom_fast(
        with_parts(
            "nominal late", "rapid_guessing", guess=own.binned(own.guess, [0.5], True, late=True)
        )
    ),
    "continuous_srt, rapid_guessing": with_parts(
        "continuous_srt", "rapid_guessing", guess=own.guess_in_time
    ),
    "continuous_srt_2d, drift": with_parts("continuous_srt_2d", "drift"),
    "two_pl, guessing": _floored("two_pl"),
    "two_pl, text": with_parts("two_pl", "text"),
    "hierarchical, guessing": _floored("hierarchical"),
    "irtree, guessing": _floored("irtree cuts"),
    "binned continuous_srt": _binned("continuous_srt"),
    "binned continuous_srt_2d": _binned("continuous_srt_2d"),
    "binned lognormal": _binned(BOTH),
    "binned lognormal, late, three parts": _binned(
        BOTH, "skew", "guessing", "rapid_guessing", late=True
    ),
}


def at_the_truth(case, data):
    """Give a result whose parameters are all fixed, so that nothing has to be fitted."""
    names = [p.name for p in description_of(case.model(data)).family.item_parameters]
    fixed = pd.DataFrame({name: np.broadcast_to(case.truth[name], N_ITEMS) for name in names})
    free = case.model(data, fixed=fixed).free_RVs
    priors = {v.name: case.truth.get(v.name, float(v.name.endswith("_sd"))) for v in free}
    return bs.maximize(case.model(data, fixed=fixed, priors=priors))
