"""Writing a file in one step, and never over one of another kind."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def check_target(path: Path, kind: str, is_of_kind: bool) -> None:
    """Refuse a path that cannot be written, or that holds something else than an earlier one."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {path.parent}. Create it first.")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Name a file in it.")
    if path.exists() and path.stat().st_size and not is_of_kind:
        raise FileExistsError(f"{path} is no {kind}, and would be lost. Choose another name.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write, which takes the path's place only if all goes well."""
    with TemporaryDirectory(dir=path.parent, prefix=".saving") as folder:
        draft = Path(folder) / path.name
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
