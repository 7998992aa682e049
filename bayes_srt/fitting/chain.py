"""Hamiltonian Monte Carlo for a posterior that is nearly standard normal, once whitened.

The normal part of the dynamics is a rotation, which is followed exactly, for about a quarter
turn: that gives an independent draw of a normal posterior. A few kicks along the way supply the
rest of the gradient, and a Metropolis step corrects for their error (Shahbaba et al. 2014).
"""

from collections.abc import Iterable
from functools import partial
from math import cos, sin
from typing import Any, NamedTuple, cast

import numpy as np

from bayes_srt.arrays import Floats
from bayes_srt.fitting.plan import Plan
from bayes_srt.marginal import Nodes, Rule
from bayes_srt.marginal.general.nodes import NO_NODES
from bayes_srt.marginal.general.placing import draw_from, renew
from bayes_srt.models.likelihood import Likelihood
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.peak import Objective, whiten

ANGLE = 0.55 * np.pi  # a little more than a quarter turn makes up for the rejections
_MOST_STEPS = 256
_DIVERGENT = 1000.0
_ASTRAY, _FINER = 5.0, 4  # past this error in the energy, so many times the steps are tried


class Draw(NamedTuple):
    """A position, with the sampler's statistics under the names that ArviZ knows."""

    w: Floats
    logp: float
    energy: float
    mean_tree_accept: float
    n_steps: int
    diverging: bool
    gradient: Any = 0.0  # while tuning


class _State(NamedTuple):
    value: float
    gradient: Any
    mixture: Any = None
    drawn: Any = None


class _Point(NamedTuple):
    """A position, its momentum, and what is known there."""

    w: Floats
    p: Floats
    state: _State

    @property
    def energy(self) -> float:
        return float(self.p @ self.p) / 2 - self.state.value


class Chain:
    """A position w, its log density and gradient, and the log of the step size."""

    def __init__(self, likelihood: Likelihood, density: Density, plan: Plan, rng: Any) -> None:
        self.likelihood, self.density, self.rng = likelihood, density, rng
        self.log_step = np.log(ANGLE / 4)
        self.w = 0.7 * rng.standard_normal(len(plan.center))
        self.adopt(plan)
        while not np.isfinite(self.state.value) and self.w.any():
            self.w = np.where(abs(self.w) > 1e-3, self.w / 2, 0.0)
            self.adopt(plan)

    def _objective(self, rule: Rule) -> Objective:
        objective = self.plan.pooling.wrap(partial(self.density, lattice=rule))
        return whiten(objective, self.plan.center, self.plan.root)

    def adopt(self, plan: Plan) -> None:
        """Go on under a plan, from the same w."""
        self.plan = plan
        self.objective = self._objective(plan.rule)
        self.state = _State(*self.objective(self.w))

    def follow(self, start: _Point, angle: float, n_steps: int) -> _Point:
        """Return the end of a trajectory. The kicks at its ends share a gradient with the next."""
        (w, p, state), step = start, angle / n_steps
        for k in range(n_steps):
            w, p = _rotated(w, p + (step if k else step / 2) * (state.gradient + w), step)
            state = _State(*self.objective(w))
            if not state.value > start.state.value - 100 * _DIVERGENT:
                break
        return _Point(w, p + step / 2 * (state.gradient + w), state)

    def move(self) -> Draw:
        """Make one transition.

        Where the posterior is stiffer than usual a trajectory goes astray, and is tried again in
        finer steps. For detailed balance, that move is allowed only if the way back would need
        them too (delayed rejection: Modi, Barnett and Carpenter 2024).
        """
        jitter, rounding, verdict = self.rng.random(3)
        angle = ANGLE * (0.8 + self.plan.reach * jitter)
        n_steps = max(int(angle / np.exp(self.log_step) + rounding), 1)
        now = _Point(self.w, self.rng.standard_normal(len(self.w)), self.state)
        end = self.follow(now, angle, n_steps)
        accept = at_first = _acceptance(now, end)
        if _astray(now, end) and _FINER * n_steps <= _MOST_STEPS:
            end = self.follow(now, angle, _FINER * n_steps)
            accept = _acceptance(now, end)
            if way_back := verdict < accept:
                accept *= _astray(end, self.follow(end, -angle, n_steps))
            n_steps *= 1 + _FINER + way_back
        diverging = not end.energy - now.energy < _DIVERGENT
        now = end if verdict < accept else now
        self.w, self.state = now.w, now.state
        return Draw(now.w, now.state.value, now.energy, at_first, n_steps, diverging)

    def run(self, steps: Iterable[int], tuning: bool, traits: Floats | None = None) -> list[Draw]:
        """Make a draw for each step, and keep any persons' in ``traits`` (trait, draw, person)."""
        draws = []
        with np.errstate(all="ignore"):
            for k in steps:
                draws.append(self.move())
                if traits is not None:
                    traits[:, k] = self.state.drawn.traits.T
                if tuning:
                    miss = draws[-1].mean_tree_accept - self.plan.target_accept
                    self.log_step += miss * 3 / (k + 6) ** 0.75
                    self.log_step = np.clip(self.log_step, *np.log([ANGLE / _MOST_STEPS, ANGLE]))
                    draws[-1] = draws[-1]._replace(gradient=self.gradient())
        return draws

    def gradient(self) -> Floats:
        """Give that of the log density at w."""
        return self.state.gradient


class ChainWithNodes(Chain):
    """Its state has each person's nodes and traits too, which are renewed after every move."""

    def adopt(self, plan: Plan) -> None:
        """Go on under a plan, with new shifts."""
        self.plan = plan
        self.state = self._state_at(self.w, cast(Nodes, plan.rule).shifted(self.rng))

    def _state_at(self, w: Floats, nodes: Nodes) -> _State:
        mixture = self.likelihood(self.density.constrain(self.plan.unconstrained(w)))
        drawn = draw_from(mixture, nodes, self.rng)
        value = self._objective(NO_NODES)(w)[0] + drawn.log_likelihood.sum()
        return _State(value, None, mixture, drawn)

    def follow(self, start: _Point, angle: float, n_steps: int) -> _Point:
        """Kick in the middle of each step, as a gradient at an end would be of the old nodes."""
        (w, p, state), step = start, angle / n_steps
        objective = self._objective(state.drawn.nodes)
        for k in range(n_steps):
            w, p = _rotated(w, p, step if k else step / 2)
            value, gradient = objective(w)
            if not value > state.value - 100 * _DIVERGENT:
                return _Point(w, p, _State(-np.inf, None))
            p = p + step * (gradient + w)
        w, p = _rotated(w, p, step / 2)
        return _Point(w, p, self._state_at(w, state.drawn.nodes))

    def move(self) -> Draw:
        """Move the parameters, and then the shifts."""
        draw, old = super().move(), self.state
        drawn = renew(old.mixture, old.drawn, self.rng)
        gain = drawn.log_likelihood.sum() - old.drawn.log_likelihood.sum()
        self.state = old._replace(value=old.value + gain, drawn=drawn)
        return draw

    def gradient(self) -> Floats:
        """Give that under the present nodes."""
        return self._objective(self.state.drawn.nodes)(self.w)[1]


def _acceptance(start: _Point, end: _Point) -> float:
    error = end.energy - start.energy
    return float(np.exp(min(-error, 0))) if np.isfinite(error) else 0.0


def _astray(start: _Point, end: _Point) -> bool:
    return not abs(end.energy - start.energy) < _ASTRAY


def _rotated(w: Floats, p: Floats, angle: float) -> tuple[Floats, Floats]:
    return cos(angle) * w + sin(angle) * p, cos(angle) * p - sin(angle) * w
