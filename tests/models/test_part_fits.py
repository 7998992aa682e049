"""Default fits of single parts, and of a continuous model in bins."""

import pytest

import bayes_srt as bs
from tests.part_cases import SINGLE, with_parts
from tests.support import sample

factory = bs.models.lognormal_hierarchical


@pytest.mark.thorough
@pytest.mark.parametrize("part", ["dependence", "drift", "guessing", "rapid_guessing", "area"])
def test_a_default_fit_covers_the_truth_and_is_saved_and_scores(part, tmp_path):
    case = SINGLE[part]
    data, persons = case.simulate(300)
    sample(case.model(data)).save(tmp_path / "fit.nc")
    fit = bs.load(tmp_path / "fit.nc")
    assert fit.diagnostics.converged
    for name, value in case.truth.items():
        mean, sd = fit.moments(name)
        assert (abs(mean - value) <= 4 * sd).all(), name
    table, scored = fit.persons(prob=0.8), fit.score(data.select(persons=range(30)), draws=200)
    for trait, true in persons.items():
        covered = true.between(table[f"{trait}_lower"], table[f"{trait}_upper"])
        assert covered.mean() == pytest.approx(0.8, abs=0.1)
        assert ((scored[trait] - table[trait]) / table[f"{trait}_sd"]).abs().max() < 0.15
    anchored = case.model(data, fixed=fit.items().iloc[:5])
    assert {f"{trait}_mean" for trait in persons} <= {*anchored.named_vars}


@pytest.mark.thorough
def test_in_bins_the_lognormal_model_is_weighed_against_the_srt_model():
    data, _ = with_parts("srt_2d").simulate(600)
    srt = sample(bs.models.srt_2d(data))
    with pytest.raises(bs.DataError, match="the same `bins`"):
        bs.bayes_factor(srt, sample(factory(data)))
    found = bs.bayes_factor(srt, sample(factory(data, bins=2)))
    assert found.reliable
    assert found.log_bf > 5
