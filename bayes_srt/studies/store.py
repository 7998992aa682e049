"""A study's finished replications, in one SQLite file that survives any interruption."""

import sqlite3
from io import BytesIO
from pathlib import Path

import pandas as pd

type Key = tuple[str, int]  # a condition as JSON, and the number of a replication


class Store:
    """The results of one function under one seed. Without a path, they are kept in memory."""

    def __init__(self, path: Path | None, identity: str) -> None:
        if path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(path or ":memory:")
        try:
            known = self._identity(identity)
        except sqlite3.DatabaseError:
            known = None
        if known != identity:
            self.close()
            raise ValueError(
                f"{path} holds something other than results of this function, as it is written "
                "now, under this seed. Name another file, or delete that one to start anew."
            )

    def _identity(self, identity: str) -> str:
        if not self._db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            with self._db:
                self._db.execute("BEGIN")
                self._db.execute("CREATE TABLE study AS SELECT ? AS identity", [identity])
                self._db.execute(
                    "CREATE TABLE results (condition TEXT, replication INTEGER, parquet BLOB, "
                    "PRIMARY KEY (condition, replication))"
                )
        return self._db.execute("SELECT identity FROM study").fetchone()[0]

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
