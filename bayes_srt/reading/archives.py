"""Compressed files, unpacked for the reader of the format inside."""

import bz2
import gzip
import lzma
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

from bayes_srt.data.errors import DataError, name_labels

MAX_BYTES = 8 * 10**9
PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": ZipFile}


def check_bytes(path: Path, size: int) -> None:
    """Refuse a file that holds too much."""
    if size > MAX_BYTES:
        raise DataError(
            f"{path.name} holds {size / 1e9:.1f} GB or more, and the limit is "
            f"{MAX_BYTES / 1e9:.0f}. Save the columns that you need as Parquet, or take a sample "
            "of the persons."
        )


@contextmanager
def unpacked(path: Path, name: str | None) -> Iterator[Path]:
    """Give a temporary copy of the one file inside, or of that with some name."""
    with ExitStack() as stack:
        packed, inner = stack.enter_context(PACKED[path.suffix.lower()](path)), path.stem
        if isinstance(packed, ZipFile):
            inner = _member(packed.namelist(), name, path)
            check_bytes(path, packed.getinfo(inner).file_size)
            packed = stack.enter_context(packed.open(inner))
        copy = Path(stack.enter_context(TemporaryDirectory()), Path(inner).name)
        with copy.open("wb") as file:
            while file.write(packed.read(2**20)):
                check_bytes(path, file.tell())
        yield copy


def _member(listed: list[str], name: str | None, path: Path) -> str:
    # A Mac adds hidden files to every archive.
    files = [own for own in listed if not (own.endswith("/") or Path(own).name.startswith("."))]
    fitting = [own for own in files if str(name).split("$")[0] in (own, Path(own).name)] or files
    if len(fitting) != 1:
        raise DataError(
            f"{path.name} holds {name_labels(files, shown=20) or 'no file'}. "
            "Name the file to read in `table`, and any sheet after a $, as in 'scores.xlsx$spring'."
        )
    return fitting[0]
