"""Default fits of every model to each real data set that suits it."""

from functools import partial

import pandas as pd
import pytest

import bayes_srt as bs
from tests.support import assert_clean, chess, credential, mars, pisa, real_file, sample, timss

FACTORIES = {name: getattr(bs.models, name) for name in bs.models.__all__ if name != "custom"} | {
    "speed_shift": lambda data: bs.models.speed_shift(data, data.items[::3]),
    "partial_credit": partial(bs.models.srt_1d, variant="partial_credit"),
    "coomans": partial(bs.models.srt_1d, variant="coomans"),
    "common_slope": partial(bs.models.continuous_srt, variant="common_slope"),
}
UNTIMED = ["two_pl", "lognormal", "lognormal_hierarchical", "speed_shift"]
# The others take `make test-all`.
QUICK = {(chess, "srt_2d"), (chess, "nominal"), (chess, "continuous_srt"), (pisa, UNTIMED[2])}
PAIRS = [(read, name) for read in (chess, mars) for name in FACTORIES]
PAIRS += [(read, name) for read in (pisa, timss, credential) for name in UNTIMED]


@pytest.mark.filterwarnings("ignore::bayes_srt.ItemWarning")
@pytest.mark.parametrize(
    ("read", "name"),
    [pytest.param(*pair, marks=() if pair in QUICK else pytest.mark.slow) for pair in PAIRS],
)
@pytest.mark.thorough
def test_it_converges_with_precise_evidence_and_the_rho_of_lnirt(read, name):
    fit = sample(FACTORIES[name](read()))
    assert_clean(fit)
    assert fit.evidence().reliable
    assert fit.evidence().se <= 0.1
    if name == "lognormal_hierarchical" and read in (pisa, credential):
        lnirt = pd.read_csv(real_file("reference/lnirt/summary.csv"), index_col=0).loc[
            read.__name__
        ]
        assert fit.rho == pytest.approx(lnirt.rho_mean, abs=0.03)
        assert fit.parameters["speed_sd"] == pytest.approx(lnirt.sd_speed_mean, abs=0.01)
        items = pd.read_csv(real_file("reference/lnirt/items.csv"), index_col=[0, 2]).sort_index()
        theirs = items.loc[read.__name__, "time_intensity"].sort_values("item")["mean"]
        assert fit.parameters["time_intensity"] == pytest.approx(theirs.to_numpy(), abs=0.01)
