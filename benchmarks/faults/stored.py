"""A subject's tables, read with the database's own driver. Like the checker, this imports nothing of cogg."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

Row = dict[str, Any]


class Stored:
    def __init__(self, name: str, data_dir: Path, url: str | None) -> None:
        self.name = name
        if url:
            import psycopg

            connection: Any = psycopg.connect(url, options=f"-c search_path=cogg_{name}")
        else:
            connection = sqlite3.connect(data_dir / "subjects" / name / "subject.db")
        with closing(connection):
            self.records = _rows(connection, "record")
            self.payloads, self.inbox, self.attempts, self.actions = (
                {row["id"]: row for row in _rows(connection, table)}
                for table in ("payload", "inbox", "attempt", "action")
            )
            (self.state,) = _rows(connection, "state")
        self.entries = [json.loads(row["body"]) for row in self.records]
        self.commits = [entry["commit"] for entry in self.entries if "commit" in entry]

    def text(self, payload: int | None) -> str | None:
        """None if there is none, or if it was erased."""
        return self.payloads.get(payload, {}).get("text")


def _rows(connection: Any, table: str) -> list[Row]:
    cursor = connection.execute(f"SELECT * FROM {table} ORDER BY 1")
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor]
