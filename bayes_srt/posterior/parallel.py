"""Running GIL-free work on threads."""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from typing import Any

from numba.core import config
from threadpoolctl import ThreadpoolController

from bayes_srt.arguments import check_count

_controller = cache(ThreadpoolController)


def count_cores(cores: int | None) -> int:
    """Return ``cores``, or else the number that this process may use. A worker's task gets one."""
    if cores is not None:
        return check_count("cores", cores)
    if dask := sys.modules.get("distributed"):
        with suppress(ValueError):
            dask.get_worker()
            return 1
    return vars(config)["NUMBA_NUM_THREADS"]  # which joblib sets for its workers


def serial_blas() -> AbstractContextManager[Any]:
    """Keep BLAS to one thread: more would compete with ours, and change the rounding."""
    return _controller().limit(limits=1, user_api="blas")


def thread_map[A, B](
    function: Callable[[A], B],
    items: Iterable[A],
    cores: int,
    on_failure: Callable[[], None] = lambda: None,
) -> list[B]:
    """Apply a function to every item, and return the results in order.

    After an error or Ctrl-C, ``on_failure`` can tell the calls that are under way to end.
    """
    with ThreadPoolExecutor(cores) as pool:
        try:
            return list(pool.map(function, items))
        except BaseException:
            on_failure()
            raise
