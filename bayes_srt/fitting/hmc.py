"""Hamiltonian Monte Carlo for a posterior that is nearly standard normal, once whitened.

The normal part of the dynamics is a rotation, which is followed exactly, for about a quarter
turn: that gives an independent draw of a normal posterior. A few kicks along the way supply the
rest of the gradient, and a Metropolis step corrects for their error (Shahbaba et al. 2014).
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from math import cos, sin
from threading import Event
from typing import Any, NamedTuple, cast

import numpy as np
import xarray as xr
from arviz_base import dict_to_dataset
from tqdm import tqdm

from bayes_srt.arrays import Floats
from bayes_srt.fitting.plan import Plan, Run, to_arviz
from bayes_srt.marginal import Nodes, Rule
from bayes_srt.marginal.general.nodes import NO_NODES
from bayes_srt.marginal.general.placing import Survey, draw_from, renew
from bayes_srt.models.likelihood import PROBES, Likelihood, spread
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.parallel import thread_map
from bayes_srt.posterior.peak import Objective, whiten
from bayes_srt.results.fit import keeps_persons

_ANGLE = 0.55 * np.pi  # a little more than a quarter turn makes up for the rejections
_MOST_STEPS = 256
_DIVERGENT = 1000.0
_ENOUGH = 40  # draws to learn from
_FAR_FROM_NORMAL, _AS_DEAR_AS_NUTS = 0.3, 10
_FURTHER = 1.6  # a quarter turn does not cross a heavy tail


class _Draw(NamedTuple):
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


class _Chain:
    """A position w, its log density and gradient, and the log of the step size."""

    def __init__(self, likelihood: Likelihood, density: Density, plan: Plan, rng: Any) -> None:
        self.likelihood, self.density, self.rng = likelihood, density, rng
        self.log_step = np.log(_ANGLE / 4)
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

    def follow(self, p: Floats, step: float, n_steps: int) -> tuple[Floats, Floats, _State]:
        """Return the end of a trajectory. The kicks at its ends share a gradient with the next."""
        w, state = self.w, self.state
        for k in range(n_steps):
            w, p = _rotated(w, p + (step if k else step / 2) * (state.gradient + w), step)
            state = _State(*self.objective(w))
            if not state.value > self.state.value - 100 * _DIVERGENT:
                break
        return w, p + step / 2 * (state.gradient + w), state

    def move(self) -> _Draw:
        """Make one transition."""
        jitter, rounding, u, verdict = self.rng.random(4)
        angle = _ANGLE * (0.8 + self.plan.reach * jitter)
        # Smaller steps now and then free a chain from a region that is stiffer than the rest.
        n_steps = max(int(angle / np.exp(self.log_step) + rounding), 1) * (1 + 2 * (u < 0.1))
        p = self.rng.standard_normal(len(self.w))
        energy = p @ p / 2 - self.state.value
        w, p, state = self.follow(p, angle / n_steps, n_steps)
        error = p @ p / 2 - state.value - energy
        accept = float(np.exp(min(-error, 0))) if np.isfinite(error) else 0.0
        if verdict < accept:
            self.w, self.state, energy = w, state, energy + error
        stats = self.state.value, energy, accept, n_steps, not error < _DIVERGENT
        return _Draw(self.w, *stats)

    def run(self, steps: Iterable[int], tuning: bool, traits: Floats | None = None) -> list[_Draw]:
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
                    self.log_step = np.clip(self.log_step, *np.log([_ANGLE / _MOST_STEPS, _ANGLE]))
                    draws[-1] = draws[-1]._replace(gradient=self.gradient())
        return draws

    def gradient(self) -> Floats:
        """Give that of the log density at w."""
        return self.state.gradient


class _ChainWithNodes(_Chain):
    """Its state has each person's nodes and traits too, which are renewed after every move."""

    def adopt(self, plan: Plan) -> None:
        self.plan = plan
        self.state = self._state_at(self.w, cast(Nodes, plan.rule).shifted(self.rng))

    def _state_at(self, w: Floats, nodes: Nodes) -> _State:
        mixture = self.likelihood(self.density.constrain(self.plan.unconstrained(w)))
        drawn = draw_from(mixture, nodes, self.rng)
        value = self._objective(NO_NODES)(w)[0] + drawn.log_likelihood.sum()
        return _State(value, None, mixture, drawn)

    def follow(self, p: Floats, step: float, n_steps: int) -> tuple[Floats, Floats, _State]:
        """Kick in the middle of each step, as a gradient at an end would be of the old nodes."""
        w, nodes = self.w, self.state.drawn.nodes
        objective = self._objective(nodes)
        for k in range(n_steps):
            w, p = _rotated(w, p, step if k else step / 2)
            value, gradient = objective(w)
            if not value > self.state.value - 100 * _DIVERGENT:
                return w, p, _State(-np.inf, None)
            p = p + step * (gradient + w)
        w, p = _rotated(w, p, step / 2)
        return w, p, self._state_at(w, nodes)

    def move(self) -> _Draw:
        draw, old = super().move(), self.state
        drawn = renew(old.mixture, old.drawn, self.rng)
        gain = drawn.log_likelihood.sum() - old.drawn.log_likelihood.sum()
        self.state = old._replace(value=old.value + gain, drawn=drawn)
        return draw

    def gradient(self) -> Floats:
        return self._objective(self.state.drawn.nodes)(self.w)[1]


def _rotated(w: Floats, p: Floats, angle: float) -> tuple[Floats, Floats]:
    return cos(angle) * w + sin(angle) * p, cos(angle) * p - sin(angle) * w


def _unexplained(w: Floats, gradient: Floats) -> float:
    """Find the largest share of an axis's gradient that is not linear in it."""
    w, gradient = w - w.mean(axis=0), gradient - gradient.mean(axis=0)
    with np.errstate(all="ignore"):
        return 1 - ((w * gradient).mean(axis=0) ** 2 / w.var(axis=0) / gradient.var(axis=0)).min()


def _improved(plan: Plan, w: Floats, gradient: Floats) -> tuple[Plan, Floats, Floats]:
    """Centre on the mean, and scale each axis. Return those two as well.

    With the gradients, both estimates have no error at all for a normal posterior.
    """
    with np.errstate(all="ignore"):
        scale = np.nan_to_num((w.var(axis=0) / gradient.var(axis=0)) ** 0.25, nan=1).clip(0.3, 3)
        # A gradient has mean zero, so its regression takes noise out of the mean.
        slope = np.nan_to_num(((w - w.mean(axis=0)) * gradient).mean(axis=0) / gradient.var(axis=0))
    mean = w.mean(axis=0) - slope * gradient.mean(axis=0)
    plan = replace(plan, center=plan.center + plan.root @ mean, root=plan.root * scale)
    return plan, mean, scale


def run_hmc(
    likelihood: Likelihood,
    density: Density,
    plan: Plan,
    rng: np.random.Generator,
    cores: int,
    progressbar: bool,
) -> Run | None:
    """Tune and draw. Return None if the posterior proves far from normal, and NUTS can serve."""
    stop, general = Event(), isinstance(plan.rule, Nodes)
    kind = _ChainWithNodes if general else _Chain
    chains = [kind(likelihood, density, plan, own) for own in rng.spawn(plan.chains)]
    bar = tqdm(
        None, "Sampling", plan.chains * (plan.tune + plan.draws), False, disable=not progressbar
    )

    def steps(count: int) -> Iterable[int]:
        for k in range(count):
            if stop.is_set():
                return
            yield k
            bar.update()

    def advance(count: int, tuning: bool, traits: Any = None) -> Any:
        def run(k: int) -> list[_Draw]:
            return chains[k].run(steps(count), tuning, None if traits is None else traits[:, k])

        drawn = thread_map(run, range(plan.chains), cores, on_failure=stop.set)
        fields = range(len(_Draw._fields))
        return _Draw._make(np.array([[d[j] for d in own] for own in drawn]) for j in fields)

    with bar:
        # The whitening and the nodes are improved twice, and the last stage finds the step size.
        for count in plan.tune // 4, plan.tune // 3:
            drawn = advance(count, tuning=True)
            w, gradient = (
                v[:, count // 4 :].reshape(-1, v.shape[-1]) for v in (drawn.w, drawn.gradient)
            )
            if general and not plan.verified:
                probes = (plan.unconstrained(own) for own in w[spread(len(w), PROBES)])
                survey = Survey.of([likelihood(density.constrain(x)) for x in probes])
                plan = replace(plan, rule=survey.for_shifting(plan.node_error, rng))
            if len(w) >= _ENOUGH and not _unexplained(w, gradient) < _FAR_FROM_NORMAL:
                if not general:
                    return None
                plan = replace(plan, reach=_FURTHER)
            plan, mean, scale = _improved(plan, w, gradient) if len(w) >= _ENOUGH else (plan, 0, 1)
            for chain in chains:
                chain.w = (chain.w - mean) / scale
                chain.adopt(plan)
        advance(plan.tune - plan.tune // 4 - plan.tune // 3, tuning=True)
        log_step = float(np.mean([chain.log_step for chain in chains]))
        if _ANGLE / np.exp(log_step) > _AS_DEAR_AS_NUTS and not general:
            return None
        for chain in chains:
            chain.log_step = log_step
        traits = None
        if general and keeps_persons(likelihood, plan.chains * plan.draws):
            shape = plan.chains, plan.draws, likelihood.data.n_persons
            traits = np.empty((len(likelihood.family.traits), *shape))
        drawn = advance(plan.draws, tuning=False, traits=traits)

    y = plan.center + drawn.w @ plan.root.T
    stats = {name: getattr(drawn, name) for name in _Draw._fields[1:-1]}
    stats["step_size"] = np.full(y.shape[:2], np.exp(log_step))
    if general:  # it is only an estimate
        del stats["logp"]
    attrs = {"tuning_steps": plan.tune, "inference_library": "bayes_srt"}
    idata = to_arviz(density, plan, y, dict_to_dataset(stats), attrs)
    if traits is not None:
        own = dict(zip(likelihood.family.traits, traits, strict=True))
        persons = xr.Dataset({name: (("chain", "draw", "person"), v) for name, v in own.items()})
        persons = persons.assign_coords(person=likelihood.data.persons.to_numpy())
        idata["posterior"] = idata["posterior"].to_dataset().assign(persons)
    return Run(y, idata, plan)
