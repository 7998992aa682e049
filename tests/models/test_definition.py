"""The general integral of every definition, against the fast paths and plain equations."""

from dataclasses import replace

import numpy as np
import pytest

from bayes_srt.marginal import GeneralIntegrand, Integrand, Lattice
from bayes_srt.models.description import description_of
from bayes_srt.models.rebuild import rebuild
from bayes_srt.posterior.density import Density
from tests.cases import CASES
from tests.models.test_contract import integrand
from tests.support import each

FINE = Lattice(depth=30)


def both_paths(case):
    fast = case.model(case.simulate(20, items_per_person=6)[0])
    return fast, rebuild(fast, family=replace(description_of(fast).family, fast_path=None))


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_fast_path_equals_the_definition(case):
    fast, general = (integrand(model, case.truth) for model in both_paths(case))
    assert [type(own.groups[0]) for own in (fast, general)] == [Integrand, GeneralIntegrand]
    # The most nodes that a person can have give 1e-4 on four axes.
    atol = 1e-3 if "gain_sd" in case.truth else 2e-5
    (exact, *moments), (ours, *our_moments) = fast.moments(Lattice()), general.moments(FINE)
    np.testing.assert_allclose(ours, exact, atol=atol)
    np.testing.assert_allclose(our_moments, moments, atol=20 * atol)
    assert general.total(Lattice()) == pytest.approx(exact.sum(), abs=0.01)


@each(
    "case",
    {name: CASES[name] for name in ("lognormal_hierarchical censored", "irtree", "speed_shift")},
    quick=["lognormal_hierarchical censored"],
)
def test_so_does_its_gradient(case):
    fast, general = map(Density, both_paths(case))
    x = fast.start + np.random.default_rng(0).normal(0, 0.3, len(fast.start))
    np.testing.assert_allclose(general(x, FINE)[1], fast(x, Lattice())[1], atol=2e-3)
