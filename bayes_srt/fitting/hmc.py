"""A run of Hamiltonian Monte Carlo: its chains are tuned together, and then draw."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from threading import Event
from typing import Any

import numpy as np
import xarray as xr
from arviz_base import dict_to_dataset
from tqdm import tqdm

from bayes_srt.arrays import Floats
from bayes_srt.fitting.chain import ANGLE, Chain, ChainWithNodes, Draw
from bayes_srt.fitting.plan import Plan, Run, to_arviz
from bayes_srt.marginal import Nodes
from bayes_srt.models.likelihood import PROBES, Likelihood, spread
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.parallel import thread_map
from bayes_srt.results.fit import keeps_persons

_ENOUGH = 40  # draws to learn from
_AS_DEAR_AS_NUTS = 10  # steps a draw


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


class _Chains:
    """Chains under one plan, with all that they have drawn since tuning."""

    def __init__(
        self, likelihood: Likelihood, density: Density, plan: Plan, rng: Any, cores: int
    ) -> None:
        self.likelihood, self.density, self.plan = likelihood, density, plan
        self.rng, self.cores, self.general = rng, cores, isinstance(plan.rule, Nodes)
        kind = ChainWithNodes if self.general else Chain
        self.chains = [kind(likelihood, density, plan, own) for own in rng.spawn(plan.chains)]
        self.n_draws = 0
        self.drawn: list[Draw] = []
        self.traits: list[Floats] = []  # (trait, chain, draw, person)

    def advance(self, count: int, bar: Any, tuning: bool, traits: Any = None) -> Any:
        """Make some draws, and give each field by (chain, draw)."""
        stop = Event()

        def steps() -> Iterable[int]:
            for k in range(count):
                if stop.is_set():
                    return
                yield k
                bar.update()

        def run(k: int) -> list[Draw]:
            return self.chains[k].run(steps(), tuning, None if traits is None else traits[:, k])

        drawn = thread_map(run, range(len(self.chains)), self.cores, on_failure=stop.set)
        fields = range(len(Draw._fields))
        return Draw._make(np.array([[d[j] for d in own] for own in drawn]) for j in fields)

    def tune(self, bar: Any) -> float:
        """Improve the whitening and the nodes twice, and then find the step size. Return that."""
        plan = self.plan
        for count in plan.tune // 4, plan.tune // 3:
            drawn = self.advance(count, bar, tuning=True)
            w, gradient = (
                v[:, count // 4 :].reshape(-1, v.shape[-1]) for v in (drawn.w, drawn.gradient)
            )
            if self.general and not plan.verified:
                probes = (plan.unconstrained(own) for own in w[spread(len(w), PROBES)])
                survey = self.likelihood.survey([*map(self.density.constrain, probes)])
                plan = replace(plan, rule=survey.for_shifting(plan.node_error, self.rng))
            plan, mean, scale = _improved(plan, w, gradient) if len(w) >= _ENOUGH else (plan, 0, 1)
            for chain in self.chains:
                chain.w = (chain.w - mean) / scale
                chain.adopt(plan)
        self.advance(plan.tune - plan.tune // 4 - plan.tune // 3, bar, tuning=True)
        self.plan, log_step = plan, np.mean([chain.log_step for chain in self.chains])
        for chain in self.chains:
            chain.log_step = log_step
        return float(np.exp(log_step))

    def draw(self, count: int, bar: Any) -> Run:
        """Add some draws to each chain, and return all so far."""
        likelihood, traits = self.likelihood, None
        self.n_draws += count
        plan = replace(self.plan, draws=self.n_draws)
        if self.general and keeps_persons(likelihood, plan.chains * plan.draws):
            shape = plan.chains, count, likelihood.data.n_persons
            self.traits.append(traits := np.empty((len(likelihood.family.traits), *shape)))
        self.drawn.append(self.advance(count, bar, tuning=False, traits=traits))
        w, *fields, _ = (np.concatenate(own, axis=1) for own in zip(*self.drawn, strict=True))

        y = plan.center + w @ plan.root.T
        stats = dict(zip(Draw._fields[1:-1], fields, strict=True))
        stats["step_size"] = np.full(y.shape[:2], np.exp(self.chains[0].log_step))
        if self.general:  # it is only an estimate
            del stats["logp"]
        attrs = {"tuning_steps": plan.tune, "inference_library": "bayes_srt"}
        idata = to_arviz(self.density, plan, y, dict_to_dataset(stats), attrs)
        if traits is not None:
            whole = np.concatenate(self.traits, axis=2) if self.traits[1:] else traits
            own = zip(likelihood.family.traits, whole, strict=True)
            persons = xr.Dataset({name: (("chain", "draw", "person"), v) for name, v in own})
            persons = persons.assign_coords(person=likelihood.data.persons.to_numpy())
            idata["posterior"] = idata["posterior"].to_dataset().assign(persons)
        return Run(y, idata, plan)


def run_hmc(
    likelihood: Likelihood,
    density: Density,
    plan: Plan,
    rng: np.random.Generator,
    cores: int,
    progressbar: bool,
) -> Run | None:
    """Tune and draw. Return None if the steps prove so small that NUTS serves better, and can."""
    chains = _Chains(likelihood, density, plan, rng, cores)
    new_bar = partial(tqdm, desc="Sampling", leave=False, disable=not progressbar)

    def doubled() -> Run:
        with new_bar(total=plan.chains * chains.n_draws) as bar:
            return chains.draw(chains.n_draws, bar)._replace(doubled=doubled)

    with new_bar(total=plan.chains * (plan.tune + plan.draws)) as bar:
        if ANGLE / chains.tune(bar) > _AS_DEAR_AS_NUTS and not chains.general:
            return None
        return chains.draw(plan.draws, bar)._replace(doubled=doubled)
