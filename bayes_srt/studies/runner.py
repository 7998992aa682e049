"""Running a function over conditions and replications, with a seed for each."""

import warnings
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from bayes_srt.arguments import check_count
from bayes_srt.studies.identity import code_of, fingerprint
from bayes_srt.studies.rows import Conditions, cells_of, rows_of
from bayes_srt.studies.store import Key, Store

type Task = tuple[Key, dict[str, Any]]  # with the condition's values
type Work = Callable[[Task], tuple[Key, bytes]]


def run(
    replicate: Callable[..., Any],
    conditions: Conditions | None = None,
    *,
    replications: int,
    path: str | PathLike[str] | None = None,
    accept_change: bool = False,
    random_seed: int = 0,
    workers: int | None = None,
    client: Any = None,
    progressbar: bool = True,
) -> pd.DataFrame:
    """Run a simulation study.

    A replication's random numbers follow from the seed, its condition and its number alone. So
    no result depends on the workers, on the other conditions, or on any interruption.

    Parameters
    ----------
    replicate : callable
        It takes a ``numpy.random.Generator`` and a condition's values as keywords, and returns
        a dict or Series for one row, or a DataFrame for several.
    conditions : mapping from name to values, sequence of mappings, or DataFrame, optional
        All combinations of the values, or each mapping or row as it is. Values are numbers,
        text, booleans or None.
    replications : int
        Per condition.
    path : path, optional
        A file in which each result is kept as it comes. What it already holds is not run again.
    accept_change : bool
        Keep those results although the function has changed, as after mending an error.
    random_seed : int
    workers : int, optional
        Local processes. By default, one per core. With 1, all runs in this process.
    client : distributed.Client, optional
        Run on this Dask cluster instead.
    progressbar : bool

    Returns
    -------
    DataFrame
        The conditions' columns, ``replication``, and what `replicate` returned.

    Examples
    --------
    >>> def estimate(rng, n):
    ...     return {"mean": rng.normal(size=n).mean()}
    >>> table = run(estimate, {"n": [4, 400]}, replications=50, workers=1, progressbar=False)
    >>> table.groupby("n")["mean"].std().round(1).tolist()
    [0.5, 0.1]
    """
    cells, seed = cells_of(conditions), check_count("random_seed", random_seed, least=0)
    keys = [(cell, k) for k in range(check_count("replications", replications)) for cell in cells]
    count = -1 if workers is None else check_count("workers", workers)
    target, code = None if path is None else Path(path).expanduser(), code_of(replicate)
    version = "" if path is None else fingerprint(replicate)
    work = partial(_one, replicate, code, seed)
    with closing(Store(target, seed, version, accept_change)) as store:
        done = store.finished()
        todo = [(key, cells[key[0]]) for key in keys if key not in done]
        results = (
            _locally(work, todo, count, code) if client is None else _on_dask(work, todo, client)
        )
        shown = {"total": len(keys), "initial": len(keys) - len(todo), "disable": not progressbar}
        with warnings.catch_warnings():
            # Compiling makes a worker grow, at which joblib replaces it. Nothing is lost.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            try:
                for result in tqdm(results, "Replications", smoothing=0, **shown):
                    store.add(*result)
            except BaseException as error:
                warnings.filterwarnings("ignore", ".*tasks .*(cancelled|not used)")
                results.close()
                if path is not None:
                    error.add_note(f"The finished replications are kept in {path}.")
                raise
        parts = [
            _labelled(store.get((cell, k)), values | {"replication": k})
            for cell, values in cells.items()
            for k in range(replications)
        ]
    return pd.concat(parts, ignore_index=True)


def _one(replicate: Callable[..., Any], code: str, seed: int, task: Task) -> tuple[Key, bytes]:
    (cell, number), condition = task
    if code_of(replicate) != code:
        raise ValueError(
            "A worker has another version of the function than you passed. If you have edited its "
            "file, reload that module, and restart the workers of any cluster."
        )
    rng = np.random.default_rng([seed, int.from_bytes(sha256(cell.encode()).digest()), number])
    try:
        return (cell, number), rows_of(replicate(rng, **condition), condition).to_parquet()
    except Exception as error:
        error.add_note(f"This was replication {number} of the condition {cell}.")
        raise


def _labelled(result: pd.DataFrame, labels: dict[str, Any]) -> pd.DataFrame:
    return result.assign(**labels)[[*labels, *result]]


def _locally(work: Work, tasks: list[Task], count: int, code: str) -> Generator[tuple[Key, bytes]]:
    # joblib reuses workers that were started alike, and those would keep an older import.
    pool = joblib.Parallel(count, return_as="generator_unordered", initializer=len, initargs=[code])
    yield from pool(map(joblib.delayed(work), tasks))


def _on_dask(work: Work, tasks: list[Task], client: Any) -> Generator[tuple[Key, bytes]]:
    from distributed import as_completed  # whoever has a client has this

    # Dask runs again whatever a lost worker held. A future that is let go frees its result.
    pending = as_completed(client.map(work, tasks, pure=False))
    try:
        for future in pending:
            yield future.result()
    finally:
        client.cancel(list(pending.futures))
