"""Data for the tests of detection."""

import numpy as np
import pandas as pd

import bayes_srt as bs
from tests.support import credential, real_file


def bank(n_items, seed=0):
    """Draw items like those of the credential data."""
    rng = np.random.default_rng(seed)
    columns = {
        "time_intensity": rng.normal(3.97, 0.33, n_items),
        "time_precision": rng.normal(2.04, 0.28, n_items),
        "ability_slope": rng.lognormal(0, 0.3, n_items),
        "difficulty": rng.normal(-0.5, 1, n_items),
    }
    return pd.DataFrame(columns).rename_axis("item")


def responses(items, n_persons, shift=0.0, gain=0.0, answered=1.0, seed=0, **options):
    """Simulate in plain NumPy, with a shift and a gain that broadcast to (person, item)."""
    rng, shape = np.random.default_rng(seed + 1000), (n_persons, len(items))
    beta, alpha, a, b = items.to_numpy().T
    speed, ability = rng.normal(0, 0.2, (n_persons, 1)), rng.normal(size=(n_persons, 1))
    rt = np.exp(beta - speed - shift + rng.normal(size=shape) / alpha)
    correct = rng.logistic(size=shape) < a * (ability + gain - b)
    blank = np.where(rng.random(shape) < answered, 0, np.nan)
    return bs.ResponseData.from_arrays(correct + blank, rt + blank, **options)


def aberrance(name):
    """Return the credential data, the items that R was given, and one of its results."""
    data = credential()
    items = pd.read_csv(real_file("reference/aberrance/credential_items.csv")).set_index(data.items)
    names = {"alpha": "time_precision", "beta": "time_intensity", "a": "ability_slope"}
    items = items.drop(columns="item").rename(columns=names | {"b": "difficulty"})
    return data, items, pd.read_csv(real_file(f"reference/aberrance/{name}.csv"), index_col=0)
