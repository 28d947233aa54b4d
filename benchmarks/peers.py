"""One durable step of five stages in each peer, in its fastest form that still reaches the disk."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypedDict

Step = Callable[[str], object]
STAGES = ("occasion", "present", "attempt", "validate", "commit")


class _State(TypedDict):
    message: str
    reply: str


@contextmanager
def langgraph(folder: Path, replies: Iterator[str], durability: str) -> Iterator[Step]:
    """SqliteSaver, keeping only the last message. With `exit`, it saves once for each step, not for each node."""
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    graph = StateGraph(_State)
    for stage in STAGES:
        graph.add_node(stage, (lambda _: {"reply": next(replies)}) if stage == "attempt" else (lambda _: {}))
    for before, after in zip((START, *STAGES), (*STAGES, END), strict=True):
        graph.add_edge(before, after)
    with closing(sqlite3.connect(folder / f"langgraph-{durability}.db", check_same_thread=False)) as connection:
        connection.execute("PRAGMA synchronous=FULL")
        app, thread = graph.compile(checkpointer=SqliteSaver(connection)), {"configurable": {"thread_id": "one"}}
        yield lambda message: app.invoke({"message": message}, thread, durability=durability)


@contextmanager
def dbos(folder: Path, replies: Iterator[str]) -> Iterator[Step]:
    from dbos import DBOS

    path = folder / "dbos.db"
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA journal_mode=WAL")
    DBOS(config={"name": "bench", "system_database_url": f"sqlite:///{path}", "log_level": "ERROR"})

    @DBOS.step()
    def stage(name: str) -> str | None:
        return next(replies) if name == "attempt" else None

    @DBOS.workflow()
    def step(message: str) -> None:
        for name in STAGES:
            stage(name)

    DBOS.launch()
    try:
        yield step
    finally:
        DBOS.destroy()
