"""The routes for memory: recall, notes, beliefs, media, importing and forgetting."""

from functools import partial
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import Field, StrictBool
from starlette.responses import Response

from cogg.api.arguments import Body
from cogg.api.daemon import Daemon
from cogg.api.recall import Recalled
from cogg.flows.forgetting import Forgetting
from cogg.http.paging import Cursor, Limit, Page, first, newest
from cogg.kernel.beliefs.projection import Belief
from cogg.kernel.beliefs.succession import Policy
from cogg.kernel.memory import items
from cogg.kernel.memory.importing import Imported
from cogg.kernel.perception.views import MediaList
from cogg.kernel.seam.proposal import MAX_NOTE, Claim, Handle, Key, LocalTime, NoteType
from cogg.kernel.values import Storable
from cogg.kernel.views.beliefs import Beliefs
from cogg.kernel.views.memory import Notes, StoredNote

Text = Annotated[str, Field(strict=True, min_length=1, max_length=100_000), Storable]
Contexts = Annotated[tuple[Key, ...], Query(max_length=8)]
Tick = Annotated[int | None, Query(ge=0, le=2**53)]

_INERT = {"Content-Disposition": "attachment", "Content-Security-Policy": "sandbox"}


class NotePage(Page, Notes):
    pass


class BeliefPage(Page, Beliefs):
    pass


class MediaPage(Page, MediaList):
    pass


class Keyed(Body):
    key: Key


class NewNote(Keyed):
    text: Text = Field(max_length=MAX_NOTE)
    type: NoteType = NoteType.FACT
    due: LocalTime | None = None
    pin: StrictBool | None = None
    sources: tuple[Handle, ...] = ()
    any_of: tuple[Handle, ...] = ()


class NewClaim(Claim, Body):
    sources: tuple[Handle, ...] = ()
    any_of: tuple[Handle, ...] = ()
    key: Key | None = None


class Turns(Body):
    turns: list[dict[str, object]] = Field(description="Each has `id`, `at`, `speaker` and `text`.")


class ToForget(Body):
    """It takes one of `text`, `id` and `key`."""

    text: Text | None = None
    id: Text | None = None
    key: Key | None = None
    payload_only: StrictBool = Field(False, description="Leave what was derived from it.")
    confirm: StrictBool = Field(False, description="Erase it. Without this, the answer is only the plan.")


def router(daemon: Daemon) -> APIRouter:
    routes = APIRouter(prefix="/v1/subjects/{name}", tags=["memory"])

    @routes.get("/recall")
    def recall(name: str, query: Annotated[Text, Query()], limit: Limit = 10) -> Recalled:
        """The turns and notes that bear on the query, best first. It does not wait for missing embeddings."""
        found = daemon.subject(name).recall(query, limit, embed=False)
        daemon.embedding.note(name)
        return found

    @routes.get("/notes")
    def notes(
        name: str,
        type: NoteType | None = None,
        closed: bool = False,
        review: bool = False,
        limit: Limit = 100,
        cursor: Cursor = None,
    ) -> NotePage:
        """The newest notes, oldest first. `closed` adds closed ones, and `review` keeps those that lost a source."""
        found = (
            daemon.subject(name).notes(limit=limit + 1, type=type, closed=closed, review=review, before=cursor).notes
        )
        return NotePage(notes=found[-limit:], next=items.number(found[1].id) if len(found) > limit else None)

    @routes.post("/notes", status_code=HTTPStatus.CREATED)
    def add_note(name: str, note: NewNote) -> StoredNote:
        """Write a note, or a new version of one."""
        return daemon.subject(name).add_note(**dict(note))

    @routes.get("/notes/history")
    def note_history(name: str, key: Annotated[Key, Query()], limit: Limit = 100, cursor: Cursor = None) -> NotePage:
        page, following = newest(lambda most: daemon.subject(name).note_history(key, limit=most).notes, limit, cursor)
        return NotePage(notes=page, next=following)

    @routes.post("/notes/close")
    def close_note(name: str, note: Keyed) -> StoredNote:
        return daemon.subject(name).close_note(note.key)

    @routes.post("/notes/revalidate")
    def revalidate(name: str, note: Keyed) -> StoredNote:
        return daemon.subject(name).revalidate(note.key)

    @routes.get("/beliefs")
    def beliefs(
        name: str,
        entity: Key | None = None,
        at: str | None = None,
        as_of: Tick = None,
        contexts: Contexts = (),
        policy: Policy = Policy.SUCCESSION,
        limit: Limit = 100,
        cursor: Cursor = None,
    ) -> BeliefPage:
        """The slots that were most lately claimed, of one entity or of all."""
        read = partial(daemon.subject(name).beliefs, entity, at=at, as_of=as_of, contexts=contexts, policy=policy)
        page, following = newest(lambda most: read(limit=most).beliefs, limit, cursor)
        return BeliefPage(beliefs=page, next=following)

    @routes.get("/belief")
    def belief(
        name: str,
        entity: Key,
        predicate: Key,
        at: str | None = None,
        as_of: Tick = None,
        contexts: Contexts = (),
        policy: Policy = Policy.SUCCESSION,
    ) -> Belief:
        """What is believed of one slot at the time `at`, from what was known at the tick `as_of`."""
        return daemon.subject(name).belief(entity, predicate, at=at, as_of=as_of, contexts=contexts, policy=policy)

    @routes.post("/claims", status_code=HTTPStatus.CREATED)
    def claim(name: str, claim: NewClaim) -> StoredNote:
        """Record a trusted claim."""
        return daemon.subject(name).claim(**dict(claim))

    @routes.post("/turns")
    def import_turns(name: str, rows: Turns) -> Imported:
        """Remember turns from another conversation. One that is here already is skipped."""
        imported = daemon.subject(name).import_turns(rows.turns)
        daemon.embedding.note(name)
        return imported

    @routes.get("/media")
    def media(name: str, limit: Limit = 20, cursor: Cursor = None) -> MediaPage:
        """The images and recordings that were sent, newest first."""
        found = daemon.subject(name).media(limit + 1, before=cursor).media
        page, following = first(found, limit, lambda it: it.id)
        return MediaPage(media=tuple(page), next=following)

    @routes.get("/media/{id}", response_class=Response, responses={200: {"content": {"*/*": {}}}})
    def media_file(name: str, id: Annotated[int, Path(ge=1)]) -> Response:
        file = daemon.subject(name).media_file(id)
        return Response(file.data, media_type=file.type, headers=_INERT)

    @routes.post("/forget")
    def forget(name: str, what: ToForget) -> Forgetting:
        return daemon.subject(name).forget(
            text=what.text, id=what.id, key=what.key, payload_only=what.payload_only, dry_run=not what.confirm
        )

    return routes
