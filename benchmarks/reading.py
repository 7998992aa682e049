"""Reading a long CSV file against pandas.read_csv: best of five, at three sizes."""

import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import bayes_srt as bs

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


def main() -> None:
    """Print seconds, and the growth of a fresh process's peak memory (Linux)."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "responses.csv"
        for n_rows in 500_000, 5_000_000, 20_000_000:
            for labels, table in tables(n_rows).items():
                table.to_csv(path, index=False)
                ours, theirs = (
                    min(timeit.repeat(partial(read, path), number=1, repeat=5))
                    for read in (partial(bs.read_responses, deadline=20), pd.read_csv)
                )
                memory = subprocess.check_output([sys.executable, "-c", PEAK, path], text=True)
                rows.append((n_rows, labels, ours, theirs, ours / theirs, int(memory)))
    columns = ["rows", "labels", "read_responses", "read_csv", "ratio", "MB"]
    print(pd.DataFrame(rows, columns=columns).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
