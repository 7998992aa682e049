"""One run of nutpie's NUTS in a whitened space, returned as ArviZ data."""

from functools import partial

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

from bayes_srt.fitting.plan import Plan, Run, to_arviz
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.peak import whiten


def run_nuts(
    density: Density, plan: Plan, rng: np.random.Generator, cores: int, progressbar: bool
) -> Run:
    """Tune and draw."""
    n = len(plan.center)
    logp = plan.pooling.wrap(partial(density, lattice=plan.rule))
    middle, jitter = plan.center, 0.3  # too little to reverse a trait
    if plan.root is not None:
        logp, middle, jitter = whiten(logp, plan.center, plan.root), np.zeros(n), 1.0
    target = from_pyfunc(
        n,
        lambda: logp,
        lambda *_: lambda w: {"w": w.copy()},
        [np.dtype(float)],
        [(n,)],
        ["w"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).normal(middle, jitter),
    )
    sampler = nutpie.sample(
        target,
        draws=plan.draws,
        tune=plan.tune,
        chains=plan.chains,
        cores=min(cores, plan.chains),
        seed=int(rng.integers(2**63)),
        target_accept=plan.target_accept,
        save_warmup=False,
        progress_bar=progressbar,
        blocking=False,  # a blocking run would return half-empty chains when interrupted
    )
    try:
        trace = sampler.wait()
    except BaseException:
        sampler.cancel()
        raise
    w = trace["posterior"]["w"].to_numpy()
    y = w if plan.root is None else plan.center + w @ plan.root.T
    attrs = {"tuning_steps": plan.tune, "inference_library": "nutpie"}
    return Run(y, to_arviz(density, plan, y, trace["sample_stats"].to_dataset(), attrs), plan)
