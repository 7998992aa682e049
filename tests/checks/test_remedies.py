from itertools import product

import numpy as np
import pytest
from scipy.special import comb

import bayes_srt as bs
from bayes_srt.checks.blocks import strongest_block
from tests.part_cases import ADDED, BOTH, FACTORS, with_parts

factory = bs.models.lognormal_hierarchical


def checks_of(data):
    return bs.check(bs.maximize(factory(data), standard_errors=False), replicates=100)


@pytest.mark.parametrize("part", ADDED)
def test_the_remedy_names_the_planted_part(part):
    case = with_parts(BOTH, part)
    hard = {"ability_slope": 2.5, "intercept": np.linspace(-3, 0, 8)} if part == "guessing" else {}
    checks = checks_of(case.simulate(1500, hard)[0])
    table = checks.table
    assert table["remedy"][table["failed"]].mode().tolist() == [
        "factor" if part in FACTORS else part
    ]
    assert (table["remedy"][~table["failed"]] == "").all()
    if part == "area":
        assert checks.remedies[0].arguments["items"] == [*case.AREA]


def test_a_part_that_the_model_has_or_cannot_take_is_no_remedy():
    data, _ = with_parts(BOTH, "speed_slopes", "skew").simulate(1000)
    ml = bs.maximize(factory(data, parts=["speed_slopes"]))
    assert "speed_slopes" not in bs.check(ml, replicates=100).remedies
    binned = bs.check(bs.maximize(bs.models.srt_1d(data)), replicates=100)
    assert binned.failed
    assert {*binned.table["remedy"]} <= {"", "rapid_guessing", "factor"}


def test_a_slight_failure_says_how_far_abilities_would_move():
    slopes = np.exp(np.linspace(-0.15, 0.15, 8))
    data, _ = with_parts(BOTH, "speed_slopes").simulate(6000, {"speed_slope": slopes})
    checks = checks_of(data)
    assert checks.table.loc["time by speed", ["slight", "remedy"]].tolist() == [
        True,
        "speed_slopes",
    ]
    plain, mended = (bs.maximize(factory(data, parts=p)).persons() for p in ([], ["speed_slopes"]))
    move = np.sqrt((((mended - plain)["ability"] / plain["ability_sd"]) ** 2).mean())
    said = repr(checks).partition("a person's ability by about ")[2]
    assert float(said.split()[0]) == pytest.approx(move, abs=0.02)
    assert "hardly matter" in said


def test_the_strongest_block_against_all_blocks():
    rng, n = np.random.default_rng(0), 9
    blocks = np.array([b for b in product([0, 1], repeat=n) if 2 <= sum(b) <= n - 2])
    for planted in blocks[rng.choice(len(blocks), 20)]:
        together = np.triu(rng.integers(20, 400, (n, n)), 1)
        excess = np.sqrt(together) * rng.normal(size=(n, n)) + 0.3 * together * np.outer(
            planted, planted
        )
        total, count = (np.einsum("bi,ij,bj->b", blocks, m, blocks) for m in (excess, together))
        merit = total.clip(0) ** 2 / (2 * count) - np.log(n * comb(n, blocks.sum(axis=1)))
        found = strongest_block(excess + excess.T, together + together.T)
        assert found.merit == pytest.approx(merit.max())
        assert (found.items == blocks[merit.argmax()]).all()
