"""Every factory, and every option that changes its equation, with parameters to simulate from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

import bayes_srt as bs
from tests import equations

N_ITEMS = 8
DEADLINES = pd.Series(np.resize([20.0, 30.0], N_ITEMS))


def spread(low, high, *more):
    """Give each item other values, in an order that differs between parameters."""
    return np.random.default_rng(int(100 * abs(low * 7 + high))).uniform(
        low, high, (N_ITEMS, *more)
    )


@dataclass
class Case:
    factory: Callable
    equation: Callable | None
    truth: dict
    options: dict = field(default_factory=dict)
    deadline: pd.Series | None = field(default_factory=lambda: DEADLINES)

    def model(self, data, **options):
        return self.factory(data, **self.options, **options)

    def simulate(self, n_persons, changes=None, **more):
        arguments = {"n_persons": n_persons, "deadline": self.deadline, "random_seed": 0}
        return bs.simulate(
            self.factory, self.truth | (changes or {}), **arguments | self.options | more
        )

    def item_table(self):
        """Put the true item parameters in the columns of `items()`."""
        first_label = int(self.factory not in (bs.models.hierarchical, bs.models.irtree))
        columns = {}
        for name, value in self.truth.items():
            if np.ndim(value) == 2:
                columns |= {f"{name}_{k + first_label}": v for k, v in enumerate(value.T)}
            elif not name.startswith(("rho", "prevalence", "mean_")) and not name.endswith("_sd"):
                columns[name] = np.broadcast_to(value, N_ITEMS)
        return pd.DataFrame(columns)


def srt(n_scores=4, **more):
    return {"ability_slope": spread(0.4, 0.8), "intercept": spread(-0.8, 0.8, n_scores - 1), **more}


def by_bin(n_bins):
    return {"speed_intercept": spread(-0.6, 0.7, n_bins - 1), **SPEED}


SPEED = {"speed_slope": spread(0.8, 1.3), "rho": 0.4}
TWO_PL = {"ability_slope": spread(0.8, 1.6), "intercept": spread(-1, 1.2)}
CONTINUOUS = {"ability_slope": spread(1, 2), "difficulty": spread(-1, 1)}
TIMES = {"time_intensity": spread(2.2, 2.9), "time_precision": spread(1.4, 2.4), "speed_sd": 0.4}
BOTH = TWO_PL | TIMES | {"rho": -0.4}
SHIFT = TIMES | {"shift_sd": 0.4, "prevalence": 0.2, "mean_shift": 1.6}
SUSPECT = {"suspect": [1, 2, 4]}
m = bs.models

# One for each factory.
MAIN = {
    "srt_1d": Case(m.srt_1d, equations.srt, srt()),
    "srt_2d": Case(m.srt_2d, equations.srt, srt(**SPEED)),
    "nominal": Case(
        m.nominal,
        equations.nominal,
        srt(ability_slope=spread(-0.3, 0.3, 3) + np.array([-0.4, 0.7, 1.5])),
    ),
    "hierarchical": Case(m.hierarchical, equations.hierarchical, TWO_PL | by_bin(2)),
    "irtree": Case(
        m.irtree,
        partial(equations.hierarchical, tree=True),
        {"ability_slope": spread(0.9, 1.7, 2), "intercept": spread(-1, 1, 2)} | by_bin(2),
    ),
    "two_pl": Case(m.two_pl, equations.two_pl, TWO_PL, deadline=None),
    "continuous_srt": Case(m.continuous_srt, equations.continuous, CONTINUOUS),
    "continuous_srt_2d": Case(
        m.continuous_srt_2d,
        equations.continuous,
        CONTINUOUS
        | {"speed_slope": spread(1.5, 2.5), "speed_intercept": spread(-1, 3), "rho": 0.4},
    ),
    "lognormal": Case(m.lognormal, equations.lognormal, TIMES),
    "lognormal_hierarchical": Case(
        m.lognormal_hierarchical, equations.lognormal, BOTH, deadline=None
    ),
    "speed_shift": Case(m.speed_shift, None, SHIFT, SUSPECT, deadline=None),
}

# With cuts at 0.2 and 0.6, the middle shares of time left are 0.9, 0.6 and 0.2.
CUTS, C1, C2 = (0.2, 0.6), (-0.2, 0.7, 1.9, 3.1, 4.3, 5.2), (2.2, 1.3, 0.1, 0.1, 1.3, 2.2)
OWN = {"c1": (0, 1, 1, 2), "c2": (1, 0, 0, 2)}
CASES = MAIN | {
    "partial_credit": Case(
        m.srt_1d, equations.srt, srt(ability_slope=0.6), {"variant": "partial_credit"}
    ),
    "coomans": Case(
        m.srt_1d,
        equations.srt,
        {"ability_slope": 0.6, "difficulty": spread(-1, 1)},
        {"variant": "coomans"},
    ),
    "srt_2d late": Case(
        m.srt_2d,
        partial(equations.srt, c1=(0, 1, 2, 3, 4), c2=(1, 0, 0, 0, 1), late=True),
        srt(5, **SPEED),
        {"late": True},
    ),
    "srt_2d cuts": Case(
        m.srt_2d, partial(equations.srt, c1=C1, c2=C2, cuts=CUTS), srt(6, **SPEED), {"cuts": CUTS}
    ),
    "srt_2d own scoring": Case(
        m.srt_2d,
        partial(equations.srt, **OWN),
        srt(**SPEED),
        {"ability_scoring": OWN["c1"], "speed_scoring": OWN["c2"]},
    ),
    "nominal late": Case(
        m.nominal,
        partial(equations.nominal, late=True),
        srt(5, ability_slope=spread(-0.3, 0.3, 4) + np.array([0.3, -0.3, 0.9, 1.5])),
        {"late": True},
    ),
    "irtree cuts": Case(
        m.irtree,
        partial(equations.hierarchical, c2=C2[:3], cuts=CUTS, tree=True),
        {"ability_slope": spread(0.9, 1.7, 3), "intercept": spread(-1, 1, 3)} | by_bin(3),
        {"cuts": CUTS},
    ),
    "common_slope": Case(
        m.continuous_srt,
        equations.continuous,
        CONTINUOUS | {"ability_slope": 1.5},
        {"variant": "common_slope"},
    ),
    "lognormal without deadline": Case(m.lognormal, equations.lognormal, TIMES, deadline=None),
    "lognormal_hierarchical censored": Case(m.lognormal_hierarchical, equations.lognormal, BOTH),
    "speed_shift censored": Case(m.speed_shift, None, SHIFT, SUSPECT),
    "speed_shift without groups": Case(
        m.speed_shift, None, TIMES | {"shift_sd": 0.4}, SUSPECT | {"groups": False}, deadline=None
    ),
    "speed_shift with scores": Case(
        m.speed_shift,
        None,
        # With only three suspect items, a smaller gain could hardly be measured.
        BOTH | SHIFT | {"gain_sd": 1.5, "mean_gain": 1.0},
        SUSPECT | {"scores": True},
        deadline=None,
    ),
}
UNSHIFTED = {name: case for name, case in CASES.items() if case.factory is not m.speed_shift}
