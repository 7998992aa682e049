"""Running a function over conditions and replications, with a seed for each."""

import inspect
import json
import warnings
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from functools import partial
from hashlib import sha256
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from bayes_srt.arguments import check_count
from bayes_srt.studies.store import Key, Store

type Conditions = Mapping[str, Iterable[Any]] | Sequence[Mapping[str, Any]]
type Work = Callable[[Key], tuple[Key, bytes]]


def run(
    replicate: Callable[..., Any],
    conditions: Conditions | None = None,
    *,
    replications: int,
    path: str | PathLike[str] | None = None,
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
    conditions : mapping from name to values, or sequence of mappings, optional
        All combinations of the values, or each mapping as it is. Values are numbers, text,
        booleans or None.
    replications : int
        Per condition.
    path : path, optional
        A file in which each result is kept as it comes. What it already holds is not run again.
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
    cells, seed = _cells(conditions), check_count("random_seed", random_seed, least=0)
    keys = [(cell, k) for k in range(check_count("replications", replications)) for cell in cells]
    target = None if path is None else Path(path).expanduser()
    identity = "" if path is None else f"{seed} {_fingerprint(replicate)}"
    work = partial(_one, replicate, seed)
    with closing(Store(target, identity)) as store:
        done = store.finished()
        todo = [key for key in keys if key not in done]
        results = _locally(work, todo, workers) if client is None else _on_dask(work, todo, client)
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        bar = Progress(*columns, console=Console(stderr=True), disable=not progressbar)
        with closing(results), bar:
            task = bar.add_task("Replications", total=len(keys), completed=len(keys) - len(todo))
            for result in results:
                store.add(*result)
                bar.advance(task)
        parts = [
            _labelled(store.get((cell, k)), values | {"replication": k})
            for cell, values in cells.items()
            for k in range(replications)
        ]
    return pd.concat(parts, ignore_index=True)


def _cells(conditions: Conditions | None) -> dict[str, dict[str, Any]]:
    """Return the conditions by their JSON."""
    listed: Any = [{}] if conditions is None else conditions
    if isinstance(conditions, Mapping):
        levels = [v if pd.api.types.is_list_like(v) else [v] for v in conditions.values()]
        listed = [dict(zip(conditions, values, strict=True)) for values in product(*levels)]
    cells = {}
    for condition in listed:
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in condition.items()}
        if odd := [k for k, v in plain.items() if not isinstance(v, int | float | str | None)]:
            raise TypeError(
                f"The condition {odd[0]!r} must be a number, text, a boolean or None. Pass a "
                "name, and look the rest up in your function."
            )
        cells[json.dumps(plain, sort_keys=True)] = plain
    if not 0 < len(cells) == len(listed):
        raise ValueError("`conditions` must have at least one condition, and each only once.")
    return cells


def _fingerprint(function: Callable[..., Any]) -> str:
    """Tell one version of a function from another, but for what it calls or looks up."""
    if isinstance(function, partial):
        return joblib.hash([_fingerprint(function.func), function.args, function.keywords])
    try:
        return joblib.hash(inspect.getsource(function))
    except (OSError, TypeError):
        raise TypeError(
            "With `path`, the function must be defined in a file or a notebook, so that results "
            "of an earlier version of it can be told."
        ) from None


def _one(replicate: Callable[..., Any], seed: int, key: Key) -> tuple[Key, bytes]:
    cell, number = key
    rng = np.random.default_rng([seed, int.from_bytes(sha256(cell.encode()).digest()), number])
    try:
        result = replicate(rng, **json.loads(cell))
        if isinstance(result, Mapping | pd.Series):
            result = pd.DataFrame([dict(result)])
        if not isinstance(result, pd.DataFrame):
            raise TypeError(f"Return a dict, Series or DataFrame, not {type(result).__name__}.")
        frame = result.reset_index(drop=not any(result.index.names))
        if taken := {*frame} & {*json.loads(cell), "replication"}:
            raise ValueError(f"The result's {sorted(taken)} would hide a condition. Rename it.")
        return key, frame.to_parquet()
    except Exception as error:
        error.add_note(f"This was replication {number} of the condition {cell}.")
        raise


def _labelled(result: pd.DataFrame, labels: dict[str, Any]) -> pd.DataFrame:
    return result.assign(**labels)[[*labels, *result]]


def _locally(work: Work, keys: list[Key], workers: int | None) -> Generator[tuple[Key, bytes]]:
    count = -1 if workers is None else check_count("workers", workers)
    pool = joblib.Parallel(count, return_as="generator_unordered")
    with warnings.catch_warnings():
        # Compiling makes a worker grow, at which joblib replaces it. Nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs")
        yield from pool(map(joblib.delayed(work), keys))


def _on_dask(work: Work, keys: list[Key], client: Any) -> Generator[tuple[Key, bytes]]:
    from distributed import as_completed  # whoever has a client has this

    # Dask runs again whatever a lost worker held. A future that is let go frees its result.
    pending = as_completed(client.map(work, keys, pure=False))
    try:
        for future in pending:
            yield future.result()
    finally:
        client.cancel(list(pending.futures))
