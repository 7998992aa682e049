from io import StringIO
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest

import bayes_srt as bs
from tests.labelled import fits, screen
from tests.part_cases import BOTH, at_the_truth, with_parts

P = bs.plots
pytestmark = pytest.mark.filterwarnings("ignore:Glyph .* missing")


@pytest.fixture(autouse=True)
def _close():
    yield
    plt.close("all")


def two():
    return fits()["$2$<i>"]


def shift_table():
    return bs.speed_shift_test(screen().fit.data, [r"$x$", "=1+1", "_a\x01&"], items=screen().fit)


def texts(figure):
    """Return what is drawn as plain text. Mathematics would be set letter by letter."""
    with plt.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := StringIO(), format="svg")
    return [node.text for node in ElementTree.fromstring(svg.getvalue()).iterfind(".//{*}text")]


@pytest.mark.parametrize(
    ("draw", "shown"),
    [
        (lambda: P.scoring_rule(20, bins=3), "3 time bins"),
        (lambda: P.categories(two()), "Item $x$"),
        (lambda: P.categories(screen().fit, r"$\no$"), r"Item $\no$"),
        (lambda: P.information(two()), "Test information"),
        (lambda: P.slopes(two()), "$x$"),
        (lambda: P.persons(two()), "200 persons"),
        (lambda: P.persons(fits()["=1D"]), "Posterior SD of ability"),
        (lambda: P.rho(two()), "Density"),
        (lambda: P.abilities(fits()), "Ability under $2$<i>"),
        (lambda: P.comparison(bs.compare(fits())), "$2$<i>"),
        (lambda: P.comparison(bs.compare(fits()), "elpd"), "$2$<i>"),
        (lambda: P.person_times(screen(), "$x$"), "Person $x$"),
        (lambda: P.speeds(screen(), ["$x$", "=1+1"]), "$x$ *"),
        (lambda: P.speeds(shift_table()), "Suspect items"),
        (lambda: P.p_against_pp(shift_table()), "200 persons"),
    ],
)
def test_plots_have_labelled_axes_and_show_labels_as_typed(draw, shown):
    figure = draw()
    assert shown in texts(figure)
    assert figure.get_supxlabel() or figure.axes[-1].get_xlabel()
    assert figure.get_supylabel() or figure.axes[0].get_ylabel()


def test_every_check_has_a_plot():
    checks = bs.check(fits()["=1D"], statistics={"$mine$": lambda d: d.rt.mean()}, replicates=100)
    for name, p_value in checks.table["p_value"].items():
        assert f"{name}: p = {p_value:.3f}" in texts(P.check(checks, name))
    assert "$x$" in texts(P.check(checks, "dependence of times"))


def test_the_points_are_the_fit_s():
    points = P.persons(two()).axes[0].collections[0].get_offsets()
    np.testing.assert_array_equal(points, two().persons()[["ability", "speed"]])
    data = screen().fit.data.select(persons="$x$")
    suspect = P.person_times(screen(), "$x$").axes[0].collections[-1].get_offsets()
    np.testing.assert_array_equal(suspect[:, 1], data.rt[[1, 2, 4]])
    assert (suspect[:, 1] < suspect[:, 0]).all()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: P.rho(fits()["=1D"]), "needs a model with speed"),
        (lambda: P.categories(two(), trait="shift"), "has no trait 'shift'"),
        (lambda: P.person_times(two(), "$x$"), "needs a lognormal model"),
        (lambda: P.person_times(screen(), "nobody"), "no person 'nobody'"),
        (lambda: P.comparison(fits()), "table from bayes_srt.compare"),
    ],
)
def test_plots_that_do_not_apply(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()


@pytest.mark.parametrize(
    "parts",
    [
        ["speed_slopes", "ability_in_time", "skew", "dependence", "guessing"],
        ["spread", "drift", "rapid_guessing", "text"],
        ["hurrying", "time_floor"],
    ],
)
def test_every_part_has_a_plot(parts):
    case = with_parts(BOTH, *parts)
    fit = at_the_truth(case, case.simulate(40)[0])
    for part in parts:
        [ax] = (figure := P.part(fit, part)).axes
        assert ax.get_xlabel() in texts(figure)
    if "text" in parts:
        points = P.part(fit, "factor").axes[0].collections[-1].get_offsets()
        assert points[:, 0].tolist() == sorted(case.truth["text_loading"][[*case.TEXT]])
    with pytest.raises(ValueError, match="Name one of the parts"):
        P.part(fit, "skewed")
