"""Reading a long CSV file against pandas.read_csv: best of five."""

import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import bayes_srt as bs
from benchmarks.timing import python, show

N_ITEMS = 40
PEAK = """
import sys, bayes_srt as bs
def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
before = peak()
bs.read_responses(sys.argv[1], deadline=20)
print((peak() - before) // 1000)
"""


def tables(n_rows: int) -> dict[str, pd.DataFrame]:
    """Make the same responses as they are usually kept, and as they are hardest to read."""
    rng = np.random.default_rng(0)
    person, item = np.divmod(np.arange(n_rows), N_ITEMS)
    values = {"correct": rng.integers(0, 2, n_rows), "rt": rng.uniform(0, 20, n_rows).round(3)}
    numbered = pd.DataFrame({"person": person, "item": item, **values})
    named = numbered.assign(
        person="p" + numbered["person"].astype(str), item="q" + numbered["item"].astype(str)
    )
    return {
        "numbers": numbered,
        "text": named,
        "text, shuffled": named.sample(frac=1, random_state=rng),
    }


def reading(folder: Path) -> None:
    """Seconds against pandas.read_csv, and the growth of a fresh process's peak memory."""
    rows, path = {}, folder / "responses.csv"
    for n_rows in 500_000, 5_000_000:
        for labels, table in tables(n_rows).items():
            table.to_csv(path, index=False)
            ours, theirs = (
                min(timeit.repeat(partial(read, path), number=1, repeat=5))
                for read in (partial(bs.read_responses, deadline=20), pd.read_csv)
            )
            memory = int(python("-c", PEAK, path)[0])
            rows[n_rows, labels] = {"s": ours, "ratio": ours / theirs, "MB": memory}
    show(rows)
