"""A study's finished replications, in one SQLite file that survives any interruption."""

import sqlite3
from io import BytesIO
from pathlib import Path

import pandas as pd

type Key = tuple[str, int]  # a condition as JSON, and the number of a replication


class Store:
    """The results of one function under one seed. Without a path, they are kept in memory."""

    def __init__(self, path: Path | None, seed: int, version: str, accept_change: bool) -> None:
        if path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.open("ab").close()  # says why it cannot be written, as SQLite does not
        self._db = sqlite3.connect(path or ":memory:")
        try:
            known_seed, known_version = self._identity(seed, version)
        except sqlite3.DatabaseError as error:
            problem = f"{path} is not a study's file ({error}). Name another one."
        else:
            problem = ""
            if (any_results := bool(self.finished())) and known_seed != str(seed):
                problem = f"{path} has results of the seed {known_seed}. Use that, or a new file."
            elif any_results and known_version != version and not accept_change:
                problem = (
                    f"{path} has results of another version of the function. Name a new file, or "
                    "pass accept_change=True if your change leaves those results as they are."
                )
        if problem:
            self.close()
            raise ValueError(problem)
        with self._db:
            self._db.execute("UPDATE study SET seed = ?, version = ?", [str(seed), version])

    def _identity(self, seed: int, version: str) -> tuple[str, str]:
        if not self._db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            with self._db:
                self._db.execute("BEGIN")
                query = "CREATE TABLE study AS SELECT ? AS seed, ? AS version"
                self._db.execute(query, [str(seed), version])
                self._db.execute(
                    "CREATE TABLE results (condition TEXT, replication INTEGER, parquet BLOB, "
                    "PRIMARY KEY (condition, replication))"
                )
        return self._db.execute("SELECT seed, version FROM study").fetchone()

    def finished(self) -> set[Key]:
        """List what need not be run."""
        return set(self._db.execute("SELECT condition, replication FROM results"))

    def add(self, key: Key, parquet: bytes) -> None:
        """Keep a result."""
        with self._db:
            self._db.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", [*key, parquet])

    def get(self, key: Key) -> pd.DataFrame:
        """Read a result back."""
        query = "SELECT parquet FROM results WHERE condition = ? AND replication = ?"
        return pd.read_parquet(BytesIO(self._db.execute(query, key).fetchone()[0]))

    def close(self) -> None:
        """Close the file."""
        self._db.close()
