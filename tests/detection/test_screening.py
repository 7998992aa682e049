"""One data set for each claim. benchmarks/detection.py repeats them many times."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, mannwhitneyu

import bayes_srt as bs
from bayes_srt.detection.screening import flags_at
from bayes_srt.fitting.start import find_mode
from bayes_srt.models.likelihood import Likelihood
from bayes_srt.posterior.density import Density
from tests.detection.cases import bank, responses
from tests.support import assert_clean, compromised, credential

ITEMS = bank(60)
LEAKED = np.arange(60) < 25
LISTED = (np.arange(60) >= 5) & (np.arange(60) < 30)  # a fifth clean, and a fifth missed
AFFECTED = np.arange(1000) < 100


def run(data, suspect, **options):
    return bs.screen(data, suspect, random_seed=1, progressbar=False, **options)


@pytest.fixture(scope="module")
def screen():
    shift = np.outer(AFFECTED * np.resize([0.35, 0.4, 0.45, 0.5], 1000), LEAKED)
    frame = responses(ITEMS, 1000, shift).to_frame().query("person != 999 or item >= 30")
    return run(bs.read_responses(frame), LISTED)


def test_flags_keep_their_mean_chance_of_being_false_within_the_rate():
    probability = np.array([0.8, np.nan, 1.0, 0.94, 0.99, 0.2])
    assert list(np.flatnonzero(flags_at(probability, 0.05))) == [2, 3, 4]
    assert list(np.flatnonzero(flags_at(probability, 0.1))) == [0, 2, 3, 4]
    assert not flags_at(np.array([0.94, 0.9]), 0.05).any()
    assert flags_at(np.array([1, 0.91, 0.91]), 0.05).sum() == 1  # a tie is not split
    assert flags_at(np.r_[np.ones(100), 0.4], 0.05).sum() == 100


def test_with_an_imperfect_list_few_flags_are_false(screen):
    assert_clean(screen.fit)
    table = screen.persons()
    flagged = table["flagged"].fillna(False).to_numpy(bool)
    assert screen.n_flagged == flagged.sum() > 10
    assert binom.sf((flagged & ~AFFECTED).sum() - 1, flagged.sum(), 0.05) > 0.01
    assert screen.expected_false_flags == pytest.approx((1 - table["probability"][flagged]).sum())
    assert screen.expected_false_flags <= 0.05 * screen.n_flagged
    assert bs.Screen(screen.fit, fdr=0.2).n_flagged > screen.n_flagged
    prevalence = screen.fit.summary(0.999).loc["prevalence"]
    assert prevalence["lower"] < 0.1 < prevalence["upper"]


def test_leaked_items_are_found_on_and_off_the_list(screen):
    items = screen.items()
    assert list(items["suspect"]) == list(LISTED)
    evidence = items["leak_log_bf"]
    assert mannwhitneyu(evidence[LEAKED], evidence[~LEAKED]).statistic / (25 * 35) >= 0.95
    assert evidence[LEAKED & ~LISTED].min() > evidence[LISTED & ~LEAKED].max()


def test_a_person_without_suspect_items_gets_no_verdict(screen):
    row = screen.persons().loc[999]
    assert row[["probability", "flagged", "shift"]].isna().all()
    assert row["reason"] == "no response to a suspect item"
    assert "No verdict: 1" in repr(screen)


def test_new_persons_get_the_same_probabilities(screen):
    scored = screen.fit.score(screen.fit.data.select(persons=range(50)))
    table = screen.persons()[:50].query("n_outliers == 0")
    assert len(table) > 30
    np.testing.assert_allclose(scored["probability"][table.index], table["probability"], atol=0.02)


def test_its_words_are_about_a_shift(screen):
    for text in repr(screen), screen._repr_html_():
        assert "evidence of a speed shift" in text
        assert not any(word in text.lower() for word in ("cheat", "guilt", "fraud"))


@pytest.mark.parametrize("slower", [0, 0.02, 0.2])
@pytest.mark.thorough
def test_neither_honest_persons_nor_a_slower_minority_lead_to_flags(slower):
    shift = np.outer(-0.5 * (np.arange(1000) < 1000 * slower), LISTED)
    assert run(responses(ITEMS, 1000, shift), LISTED).n_flagged == 0


@pytest.mark.thorough
def test_a_stray_time_flags_nobody_and_a_run_of_fast_ones_does():
    shift, listed = np.zeros((400, 30)), np.arange(30) < 6
    shift[:3, 0], shift[3, 20] = 6, -6  # double clicks, and a pause
    shift[4:10, :6] = 1.3
    frame = (
        responses(ITEMS[:30], 400, shift)
        .to_frame()
        .query("person != 2 or item not in (1, 2, 3, 4, 5)")
    )
    screen = run(bs.read_responses(frame), listed)
    table = screen.persons()
    assert (screen.fit.persons()["probability"][[0, 2]] > 0.9).all()
    assert (table["n_outliers"][:4] > 0).all()
    assert not table["flagged"][:4].any()
    assert table["flagged"][4:10].all()
    right = frame.query("item < 6").groupby("person")["correct"].mean()
    np.testing.assert_allclose(table["correct_suspect"], right)


@pytest.mark.thorough
def test_a_leak_that_most_persons_shared_does_not_read_as_a_clean_result():
    shift = np.outer(0.8 * (np.arange(400) < 280), LISTED)
    text = repr(run(responses(ITEMS, 400, shift), LISTED, fixed=ITEMS.iloc[:, :2]))
    assert "The cohort as a whole took 0.5" in text
    assert "Shifts scatter widely" in text


@pytest.mark.thorough
def test_scores_find_persons_whom_times_alone_miss():
    both = np.outer(AFFECTED, LEAKED)
    data = responses(ITEMS, 1000, 0.3 * both, 2.0 * both)
    times, joint = (run(data, LEAKED, scores=s).persons()["flagged"] for s in (False, True))
    assert joint[AFFECTED].sum() > times[AFFECTED].sum() + 20
    assert binom.sf(joint[~AFFECTED].sum() - 1, joint.sum(), 0.05) > 0.01


@pytest.mark.thorough
def test_a_covariate_or_drift_that_explains_a_shift_flags_nobody():
    group = pd.Series(AFFECTED.astype(float), name="repeater")
    data = responses(ITEMS, 1000, np.outer(0.3 + 0.6 * group, LISTED))
    screen = run(data, LISTED, covariates=group, fixed=ITEMS.iloc[:, :2])
    assert screen.n_flagged == 0
    assert screen.fit.parameters["shift_mean"] == pytest.approx(0.36, abs=0.02)
    assert screen.items()["leak_log_bf"].max() < 3


@pytest.mark.thorough
def test_the_credential_data():
    screen = run(credential(), compromised())
    assert_clean(screen.fit)
    assert screen.mean_shift == pytest.approx(0.26, abs=0.03)
    assert 0.015 < screen.prevalence < 0.04
    largest_slr = screen.persons().loc[[624, 679, 524]]
    assert largest_slr["flagged"].all()


def test_persons_who_match_the_fixed_items_are_no_fast_majority():
    data = responses(ITEMS, 500, np.outer(-0.6 * (np.arange(500) < 225), LISTED))
    density = Density(bs.models.speed_shift(data, LISTED, fixed=ITEMS.iloc[:, :2]))
    mode, _ = find_mode(Likelihood(density.model), density, 1e-3, 1)
    assert density.constrain(mode)["prevalence"] < 0.01


def test_only_a_fit_with_groups_can_be_screened(fit):
    with pytest.raises(TypeError, match=r"bayes_srt\.screen"):
        bs.Screen(fit)
    with pytest.raises(ValueError, match="`fdr` must be"):
        bs.screen(fit.data, ["a"], fdr=5)
