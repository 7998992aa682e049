"""Bridge sampling against known evidence, and its verdict."""

import pickle
import warnings

import arviz as az
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
import xarray as xr
from pytensor.compile.ops import wrap_py
from scipy import special, stats

import bayes_srt as bs
from bayes_srt.evidence import proposal
from bayes_srt.evidence.estimator import solve
from bayes_srt.evidence.result import judge
from tests.known_evidence import KNOWN, beta_binomial, skewed
from tests.support import as_draws, assert_near

QUIET = {"chains": 4, "cores": 1, "random_seed": 1, "progressbar": False}


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize("name", KNOWN)
def test_known_evidence(name):
    model, exact, _ = KNOWN[name]()
    evidence = bs.bridge_sample(model, pm.sample(model=model, target_accept=0.9, **QUIET))
    assert_near(evidence, exact)
    assert evidence.se < 0.03


@pytest.mark.parametrize("step", [pm.NUTS, pm.Metropolis, pm.Slice, None])
@pytest.mark.thorough
def test_other_samplers_and_a_reload(step, tmp_path):
    model, exact, _ = beta_binomial()
    with model:
        idata = pm.sample(3000, step=step(), **QUIET) if step else pm.sample_smc(**QUIET)
    assert_near(evidence := bs.bridge_sample(model, idata), exact)
    if step:  # xarray cannot write SMC's ragged statistics
        idata.to_netcdf(tmp_path / "draws.nc")
        reloaded = xr.load_datatree(tmp_path / "draws.nc")
        assert (
            bs.bridge_sample(beta_binomial().model, reloaded).log_evidence == evidence.log_evidence
        )


@pytest.mark.parametrize("memory", [0, 0.8])
@pytest.mark.thorough
def test_the_se_is_the_spread_over_independent_runs(memory, rng):
    """Chains with any autocorrelation and exact margins, from an autoregression."""
    model, exact, data = skewed(30, shape=2, mean=2)
    errors = []
    for _ in range(30):
        z = rng.normal(size=(4, 500, 30))
        for t in range(1, 500):
            z[:, t] = memory * z[:, t - 1] + np.sqrt(1 - memory**2) * z[:, t]
        rate = stats.gamma.ppf(special.ndtr(z), 2 + data["y"], scale=0.5).reshape(-1, 30)
        with warnings.catch_warnings(action="ignore", category=bs.ConvergenceWarning):
            evidence = bs.bridge_sample(model, as_draws(rate=rate), proposal_draws=2000)
        errors.append((evidence.log_evidence - exact) / evidence.se)
    assert 1 / 1.5 < np.mean(np.square(errors)) ** 0.5 < 1.5


def test_warp3_gains_on_a_skewed_posterior(rng):
    model, exact, data = skewed(shape=2)
    draws = as_draws(rate=rng.gamma(2 + data["y"], 0.5, (4000, 1)))
    plain, warped = (bs.bridge_sample(model, draws, method=m) for m in ("normal", "warp3"))
    assert_near(plain, exact)
    assert_near(warped, exact)
    assert (plain.method, warped.method) == ("normal", "warp3")
    assert warped.se < plain.se / 2


def test_no_fold_is_tested_on_a_proposal_that_saw_it_or_that_it_serves(rng):
    x = rng.normal(size=(2, 100, 3))

    def centers(x):
        return np.array(
            [q.center for _, q in proposal.cross_fit(lambda v: (0, 0 * v), x, 0 * x, 1)]
        )

    moved = [x + (np.arange(100) // 20 == k)[:, None] for k in range(proposal.FOLDS)]
    serves = np.array([(centers(other) != centers(x)).any(axis=1) for other in moved])
    assert (serves.sum(axis=0) == 2).all()
    assert not (serves & serves.T).any()


def test_an_unused_parameter_changes_nothing(rng):
    model, _, _ = beta_binomial()
    with beta_binomial().model as larger:
        pm.HalfCauchy("unused", 5)
    alone = bs.bridge_sample(model, as_draws(p=rng.beta(19, 6, 4000)))
    draws = as_draws(p=rng.beta(19, 6, 4000), unused=abs(5 * rng.standard_cauchy(4000)))
    factor = bs.bayes_factor(bs.bridge_sample(larger, draws), alone)
    assert abs(factor.log_bf) <= 3 * factor.se < 0.02


@pytest.mark.filterwarnings("ignore:.*object mode")
def test_a_likelihood_without_a_gradient(rng):
    logpmf = wrap_py([pt.dscalar], [pt.dscalar])(
        lambda p: np.array(np.log(1140 * p**17 * (1 - p) ** 3))
    )
    with pm.Model() as model:
        pm.Potential("y", logpmf(pm.Beta("p", 2, 3)))
    evidence = bs.bridge_sample(model, as_draws(p=rng.beta(19, 6, 4000)), potentials="likelihood")
    assert_near(evidence, beta_binomial().log_evidence)


def test_an_edge_that_the_gradient_cannot_see(rng):
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("top", 2, 1), observed=[3.0, 1.0, 2.0])
    evidence = bs.bridge_sample(model, as_draws(top=3 * (1 + rng.pareto(5, 4000))))
    assert_near(evidence, np.log(2 / 5 / 3**5))


def test_the_estimate_follows_from_the_draws_and_can_be_pickled(rng):
    model, draws = beta_binomial().model, as_draws(p=rng.beta(19, 6, 4000))
    first = pickle.loads(pickle.dumps(bs.bridge_sample(model, draws)))
    assert bs.bridge_sample(model, draws, cores=2).log_evidence == first.log_evidence
    assert bs.bridge_sample(model, draws, random_seed=2).log_evidence != first.log_evidence


def test_a_posterior_unlike_any_proposal_is_unreliable(rng):
    """Exact draws, so only the bridge is at fault: 40 parameters with two narrow modes each."""
    with pm.Model() as model:
        pm.NormalMixture("x", [0.5, 0.5], [-1, 1], 0.1, shape=40)
    draws = as_draws(x=rng.normal(rng.choice([-1, 1], (4000, 40)), 0.1))
    with pytest.warns(bs.ConvergenceWarning, match="NOT reliable.*overlap"):
        evidence = bs.bridge_sample(model, draws)
    assert not evidence.reliable
    assert abs(evidence.log_evidence) > 3 * evidence.se


@pytest.mark.parametrize(
    ("chains", "spoil", "reason"),
    [
        (4, np.sort, "R-hat exceeds 1.01 for p"),
        (4, lambda p: np.repeat(p[:200], 20), "ESS is under 400 for p"),
        (4, lambda p: np.full_like(p, 0.7), "R-hat"),
        (1, lambda p: p, "one chain"),
    ],
)
def test_chains_that_have_not_converged_are_unreliable(chains, spoil, reason, rng):
    with pytest.warns(bs.ConvergenceWarning, match=reason):
        evidence = bs.bridge_sample(
            beta_binomial().model, as_draws(chains, p=spoil(rng.beta(19, 6, 4000)))
        )
    assert not evidence.reliable
    assert reason in evidence.reason


def test_each_check_of_the_bridge_can_fail(rng):
    def normal_ratios(sd):  # a pair for which log Z = 0
        return rng.normal(sd**2 / 2, sd, (4, 1000)), rng.normal(-(sd**2) / 2, sd, 4000)

    good = solve(*normal_ratios(2))
    assert abs(good.log_z) < 3 * good.se
    assert judge(good) == []
    assert "overlap" in judge(solve(*normal_ratios(9)))[0]
    assert "must be under 0.3" in judge(good._replace(se=0.31))[0]
    assert "iteration" in judge(solve(np.zeros((4, 100)), np.full(100, -np.inf)))[0]
    assert "do not follow" in judge(solve(rng.normal(size=(4, 1000)), rng.normal(size=4000)))[0]


@pytest.mark.parametrize("symmetry", ["exchanged", "opposite sign"])
def test_a_mirror_mode_that_no_chain_visited_is_unreliable(symmetry, rng):
    y = np.repeat([-3.0, 3.0], 20)
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, 5, shape=2)
        if symmetry == "exchanged":
            pm.NormalMixture("y", [0.5, 0.5], mu, 1, observed=y)
        else:
            pm.Normal(
                "y",
                abs(mu)[(y > 0).astype(int)],
                observed=abs(y) + 3 * (y > 0),
            )
    means = [-3, 3] if symmetry == "exchanged" else [3, 6]
    draws = as_draws(mu=rng.normal(np.multiply(means, 20 / 20.04), 20.04**-0.5, (4000, 2)))
    with pytest.warns(bs.ConvergenceWarning, match=f"the same with .*{symmetry}"):
        assert not bs.bridge_sample(model, draws).reliable


@pytest.mark.filterwarnings("ignore:The `pymc.dims` module is experimental")
def test_a_model_with_named_dimensions(rng):
    import pymc.dims as pmd

    _, exact, data = skewed(3, shape=2)
    with pm.Model(coords={"unit": list("abc")}) as model:
        rate = pmd.Gamma("rate", 2, 1, dims="unit")
        pmd.Poisson("y", rate, observed=pmd.as_xtensor(data["y"], dims=("unit",)))
    draws = {"posterior": {"rate": rng.gamma(2 + data["y"], 0.5, (4, 1000, 3))}}
    idata = az.from_dict(draws, coords={"unit": list("abc")}, dims={"rate": ["unit"]})
    assert_near(bs.bridge_sample(model, idata), exact)
    with model:
        pmd.Flat("x")
    with pytest.raises(ValueError, match="improper"):
        bs.bridge_sample(model, idata)
