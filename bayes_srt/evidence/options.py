"""The options of bridge sampling, checked."""

from dataclasses import dataclass
from numbers import Real
from typing import get_args

import numpy as np

from bayes_srt.arguments import Seed, check_count
from bayes_srt.evidence.methods import Method
from bayes_srt.evidence.refusals import Roles


@dataclass(frozen=True)
class Options:
    """The keywords of `bridge_sample`, which documents them."""

    method: Method = "auto"
    proposal_draws: int | None = None
    potentials: Roles = None
    log_prior_mass: float | None = None
    random_seed: Seed = None
    cores: int | None = None

    def __post_init__(self) -> None:
        if self.method not in (methods := list(get_args(Method.__value__))):
            raise ValueError(f"`method` must be one of {methods}; got {self.method!r}.")
        if self.proposal_draws is not None:
            check_count("proposal_draws", self.proposal_draws, least=100)
        mass = 0 if self.log_prior_mass is None else self.log_prior_mass
        if isinstance(mass, bool) or not (isinstance(mass, Real) and np.isfinite(mass)):
            raise ValueError(f"`log_prior_mass` must be a finite number; got {mass!r}.")
