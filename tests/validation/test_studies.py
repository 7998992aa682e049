"""A few replications of each study. docs/validation.md has the full ones."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from scipy.stats import norm

import bayes_srt as bs
from validation import anomaly_paper, calibration, srt_paper


def run(study, conditions, replications):
    options = {"replications": replications, "workers": 1, "progressbar": False}
    return bs.studies.run(study.replicate, conditions, **options)


def test_the_first_paper_s_errors_in_one_condition():
    results = run(srt_paper, {"speed_slope": 1, "n_items": 20, "rho": 0.5}, 4)
    table = srt_paper.tables(results)["recovery"]
    assert table.loc[(1, 20, 0.5, "irtree"), "mse_printed"] == 0.204
    np.testing.assert_allclose(table["mse"], table["mse_printed"], atol=0.015)
    np.testing.assert_allclose(table["reliability"], table["reliability_printed"], atol=0.01)


@pytest.mark.thorough
def test_the_second_paper_s_power_against_its_closed_form():
    results = run(anomaly_paper, {"shift": "medium", "n_suspect": 20, "n_affected": 200}, 1)
    rates = anomaly_paper.tables(results)["twenty_items"].loc["medium"]
    se = np.sqrt((1 / 20 + 1 / 80) / (2.04**2 + 0.28**2))
    power = norm.cdf(np.linspace(0.35, 0.5) / se - norm.ppf(0.95)).mean()
    assert rates.loc[("SLR", "paper's"), "power"] == pytest.approx(power, abs=0.05)
    assert rates.xs("equal", level=1)["false_positive_rate"].tolist() == [0.05] * 3
    assert rates.loc[("PP", "paper's"), "power_printed"] == 0.814


def test_the_example_of_eight_persons():
    expected = np.arange(8) * np.log(8) / 10 * np.sqrt(5)
    np.testing.assert_allclose(anomaly_paper.example()["slr"], expected, atol=1e-12)


def test_calibration_ranks_every_kind_of_quantity_and_sees_a_bias():
    results = run(calibration, {"model": "srt_2d"}, 2)
    assert {*results["quantity"]} == {
        "ability_slope",
        "speed_slope",
        "intercept",
        "rho",
        *(f"{trait}_slope_log_{own}" for trait in ("ability", "speed") for own in ("mean", "sd")),
        "ability",
        "speed",
    }
    even = results[:1].loc[[0] * 100].assign(rank=np.arange(100)).reset_index()
    skewed = even.assign(rank=np.arange(100) ** 2 // 100)
    assert calibration.tables(even)["ranks"]["corrected"].item() == 1
    assert calibration.tables(skewed)["ranks"]["corrected"].item() < 0.001
    plt.close(calibration.figures(even)["ranks"])
