"""Saving models with parts, and with a function of the user's."""

from dataclasses import replace

import pymc as pm
import pytest

import bayes_srt as bs
from bayes_srt.models.family import Part
from tests.storage.support import assert_same, custom, guessing, rough_fit
from tests.support import simulated

pytestmark = pytest.mark.filterwarnings(
    "ignore::bayes_srt.ConvergenceWarning", "ignore::bayes_srt.ItemWarning"
)


@pytest.fixture
def saved(path):
    fit = rough_fit(custom(simulated(30, 4)))
    with pytest.warns(UserWarning, match=r"cannot hold the function.*response=function"):
        fit.save(path)
    return fit


def test_a_custom_fit_loads_with_its_function(saved, path):
    with pytest.raises(bs.DataError, match="custom model.*response=function"):
        bs.load(path)
    for given in {"response": guessing(0.2)}, {"model": custom}, {"model": custom(saved.data)}:
        loaded = bs.load(path, **given)
        assert_same(saved, loaded)
    scored = (fit.score(saved.data, random_seed=1) for fit in (saved, loaded))
    assert next(scored).equals(next(scored))


def test_another_function_is_refused(saved, path):
    for other in guessing(0.201), lambda ability: {"correct": pm.Bernoulli.dist(logit_p=ability)}:
        with pytest.raises(ValueError, match="the function that was fitted"):
            bs.load(path, response=other)
    with pytest.raises(TypeError, match="not both"):
        bs.load(path, model=custom, response=guessing(0.2))
    rough_fit(bs.models.two_pl(saved.data)).save(path)
    with pytest.raises(ValueError, match="no custom model"):
        bs.load(path, response=guessing(0.2))


def test_a_custom_model_with_a_function_as_a_prior_needs_the_model(path):
    def make(data):
        return custom(data, lambda name, dims: pm.Normal(name, pm.Normal("level"), dims=dims))

    fit = rough_fit(make(simulated(30, 4)))
    with pytest.warns(UserWarning, match="the prior of 'easiness'.*as `model`"):
        fit.save(path)
    with pytest.raises(bs.DataError, match="the prior of 'easiness'.*model="):
        bs.load(path, response=guessing(0.2))
    assert_same(fit, bs.load(path, model=make))


def test_parts_come_back(path):
    data = replace(simulated(20, 4), deadline=None)
    fit = rough_fit(bs.models.lognormal(data, parts=["skew", bs.parts.speed_slopes()]))
    fit.save(path)
    assert_same(fit, loaded := bs.load(path))
    assert loaded.family.title == "lognormal + speed_slopes + skew"


@pytest.mark.parametrize(
    ("name", "lost"), [("mine", "the part 'mine'"), ("speed_slopes", "the changes")]
)
def test_a_part_of_the_user_s_needs_the_model(name, lost, path):
    def add(family, data):
        sloped = bs.parts.speed_slopes().add_to(family, data)
        return sloped.adding({"speed": lambda speed: 2 * speed})

    part = Part.of(name, add)
    fit = rough_fit(bs.models.lognormal(replace(simulated(20, 4), deadline=None), parts=[part]))
    with pytest.warns(UserWarning, match=f"cannot hold {lost}"):
        fit.save(path)
    assert_same(fit, bs.load(path, model=lambda data: bs.models.lognormal(data, parts=[part])))
