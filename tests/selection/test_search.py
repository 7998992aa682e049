import pickle

import numpy as np
import pymc as pm
import pytest

import bayes_srt as bs
from bayes_srt.fitting.approximation import approximate
from tests.part_cases import BOTH, PartCase, with_parts
from tests.support import sample

factory = bs.models.lognormal_hierarchical


def search(model, **options):
    return bs.search(model, **{"cores": 1, "progressbar": False} | options)


@pytest.fixture(scope="module")
def found():
    data, _ = with_parts(BOTH, "speed_slopes").simulate(500)
    model = factory(data, parts=["ability_in_time"])
    return search(model, parts=["speed_slopes", "ability_in_time"], factors=0)


def test_a_needed_part_is_added_and_an_idle_one_dropped(found):
    assert found.parts == ["speed_slopes"]
    assert "speed_slope" in found.model.named_vars
    path = found.table.query("chosen")
    assert sorted(zip(path["move"], path["part"], strict=True)) == [
        ("add", "speed_slopes"),
        ("drop", "ability_in_time"),
        ("start", ""),
    ]
    assert found.gain == pytest.approx(path["gain"].sum())
    assert "were selected among 4 models" in repr(found)


def test_a_search_can_be_pickled(found):
    again = pickle.loads(pickle.dumps(found))
    assert repr(again) == repr(found)
    assert again.model.named_vars.keys() == found.model.named_vars.keys()
    with pytest.raises(TypeError, match=r"Pass its \.model"):
        bs.sample(again)


def test_the_gain_is_near_that_by_bridge_sampling_which_says_that_it_was_selected(found, tmp_path):
    sample(found.model).save(tmp_path / "fit.nc")
    fit = bs.load(tmp_path / "fit.nc")
    plain = sample(factory(fit.data))
    factor = bs.bayes_factor(fit, plain)
    by_parts = found.table.groupby(found.table["parts"].map(" ".join))["log_evidence"].first()
    gain = by_parts["speed_slopes"] - by_parts[""]
    assert gain == pytest.approx(factor.log_bf, abs=1.5)
    assert "were selected among 4 models" in repr(factor)

    other = search(factory(fit.data.select(persons=range(60))), parts=[], factors=0)
    with pytest.raises(ValueError, match="other data"):
        bs.report(fit, search=other)
    page = bs.report({"found": fit, "plain": plain}, search=found)
    assert "were selected among 4 models" in page.conclusion
    assert "Search for parts" in page.html
    assert f"{plain.rho:.3f} (" in page.html
    moves = (plain.persons() - fit.persons())["ability"] / fit.persons()["ability_sd"]
    assert f">{moves.abs().max():.2f}<" in page.html.partition("moves most")[2]


@pytest.mark.thorough
@pytest.mark.parametrize("part", ["skew", "spread", "rapid_guessing", "text"])
def test_the_approximation_with_nodes_against_bridge_sampling(part):
    case = with_parts(BOTH, part)
    data, _ = case.simulate(400)
    models = case.model(data), factory(data)
    first, second = (approximate(model).log_evidence for model in models)
    assert first - second == pytest.approx(bs.bayes_factor(*map(sample, models)).log_bf, abs=3)


@pytest.mark.thorough
def test_a_block_of_items_is_found_whatever_the_cores():
    data, _ = with_parts(BOTH, "area").simulate(600)
    one, two = (search(factory(data), parts=["speed_slopes"], cores=cores) for cores in (1, 2))
    [part] = one.parts
    assert part.arguments == {"name": "time_factor_1", "items": [*PartCase.AREA], "on": "time"}
    assert "time_factor_1_loading" in factory(data, parts=one.parts).named_vars
    np.testing.assert_allclose(one.table["log_evidence"], two.table["log_evidence"], atol=1e-6)


def test_parts_that_a_family_cannot_take_are_named():
    found = search(bs.models.nominal(with_parts(BOTH).simulate(40)[0].select(items=[0, 1, 2])))
    assert len(found.skipped) == 10
    assert "needs a model with lognormal times" in found.skipped["skew"]


def test_refusals():
    data, _ = with_parts(BOTH).simulate(20)
    with pytest.raises(ValueError, match="needs a model with lognormal times"):
        search(bs.models.srt_2d(data), parts=["skew"])
    with factory(data) as model:
        pm.Normal("mine")
    with pytest.raises(ValueError, match="would lose what you added"):
        search(model)
    with pytest.raises(TypeError, match="Expected a model"):
        search(data)
