"""The first format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

LONG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "record",
        sa.Column("seq", LONG, primary_key=True),
        sa.Column("tick", LONG),
        sa.Column("body", sa.String, nullable=False),
        sa.Column("signature", sa.LargeBinary, nullable=False),
    )
    op.create_index("record_tick", "record", ["tick"], unique=True, sqlite_where=sa.text("tick IS NOT NULL"))
    op.create_table(
        "payload",
        sa.Column("id", LONG, primary_key=True),
        sa.Column("salt", sa.LargeBinary),
        sa.Column("tag", LONG),
        sa.Column("text", sa.String),
    )
    op.create_index("payload_tag", "payload", ["tag"], sqlite_where=sa.text("tag IS NOT NULL"))
    op.create_table(
        "inbox",
        sa.Column("id", LONG, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("origin", sa.String, nullable=False),
        sa.Column("priority", sa.Integer, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("open", sa.Integer, nullable=False),
        sa.Column("at", LONG, nullable=False),
        sa.Column("text", LONG),
        sa.Column("reason", LONG),
        sa.Column("key", LONG),
        sa.Column("lineage", LONG),
        sa.Column("deadline", LONG),
        sa.Column("seals", sa.String),
        sa.Column("wake", LONG),
        sa.Column("cause", LONG),
        sa.Column("files", sa.Integer, nullable=False),
        sa.Column("missed", sa.Integer, nullable=False),
        sa.Column("urgency", sa.Float, nullable=False),
        sa.Column("deliver_by", LONG),
        sa.Column("unspoken", sa.Integer, nullable=False),
        sa.Column("posted", sa.Integer, nullable=False),
        sa.Column("awaited", LONG, nullable=False),
        sa.Column("not_before", LONG),
        sa.Column("strikes", sa.Integer, nullable=False),
        sa.Column("crashes", sa.Integer, nullable=False),
        sa.Column("crashed_tick", LONG),
        sa.Column("failure", sa.String),
        sa.Column("code", sa.String),
        sa.Column("tick", LONG),
        sa.Column("action", LONG),
        sa.Column("outcome", sa.String),
        sa.Column("root", LONG),
    )
    op.create_index("inbox_action", "inbox", ["action"], sqlite_where=sa.text("action IS NOT NULL"))
    op.create_index("inbox_key", "inbox", ["key"], unique=True, sqlite_where=sa.text("key IS NOT NULL"))
    op.create_index("inbox_open", "inbox", ["state", "priority", "id"], sqlite_where=sa.text("open = 1"))
    op.create_index(
        "inbox_reminders", "inbox", ["deliver_by"], sqlite_where=sa.text("open = 1 AND deliver_by IS NOT NULL")
    )
    op.create_index("inbox_wake", "inbox", ["wake"], sqlite_where=sa.text("open = 1 AND wake IS NOT NULL"))
    op.create_table(
        "action",
        sa.Column("id", LONG, primary_key=True),
        sa.Column("seq", LONG, nullable=False),
        sa.Column("tick", LONG, nullable=False),
        sa.Column("at", LONG, nullable=False),
        sa.Column("occasion", LONG, nullable=False),
        sa.Column("root", LONG, nullable=False),
        sa.Column("round", sa.Integer, nullable=False),
        sa.Column("tool", LONG, nullable=False),
        sa.Column("args", LONG, nullable=False),
        sa.Column("authority", LONG, nullable=False),
        sa.Column("nonce", sa.String, nullable=False),
        sa.Column("expires_at", LONG, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("code", sa.String),
        sa.Column("open", sa.Integer, nullable=False),
        sa.Column("approval", LONG),
        sa.Column("owner", LONG),
        sa.Column("fence", sa.Integer, nullable=False),
        sa.Column("lease_until", LONG),
        sa.Column("epoch", sa.Integer, nullable=False),
        sa.Column("result", LONG),
    )
    op.create_index("action_open", "action", ["id"], sqlite_where=sa.text("open = 1"))
    op.create_index("action_root", "action", ["root", "id"])
    op.create_table(
        "attempt",
        sa.Column("id", LONG, primary_key=True),
        sa.Column("occasion", LONG, nullable=False),
        sa.Column("tick", LONG, nullable=False),
        sa.Column("substrate", sa.String, nullable=False),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("hosted", sa.Integer, nullable=False),
        sa.Column("origin", sa.String, nullable=False),
        sa.Column("at", LONG, nullable=False),
        sa.Column("ended_at", LONG),
        sa.Column("evidence", LONG),
        sa.Column("seals", sa.String),
        sa.Column("failure", sa.String),
        sa.Column("code", sa.String),
        sa.Column("prompt_tokens", sa.Integer, nullable=False),
        sa.Column("room", sa.Integer, nullable=False),
        sa.Column("usage", sa.String),
        sa.Column("ticks", sa.Integer, nullable=False),
        sa.Column("tokens", LONG, nullable=False),
        sa.Column("cost", sa.Float, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
        sa.Column("energy", sa.Float, nullable=False),
        sa.Column("metered", sa.Integer, nullable=False),
    )
    op.create_index("attempt_metered", "attempt", ["at"], sqlite_where=sa.text("metered = 1"))
    op.create_index("attempt_occasion", "attempt", ["occasion"])
    op.create_index("attempt_running", "attempt", ["id"], sqlite_where=sa.text("state = 'running'"))
    op.create_index("attempt_self_started", "attempt", ["at"], sqlite_where=sa.text("origin != 'person'"))
    op.create_table(
        "file",
        sa.Column("id", LONG, primary_key=True),
        sa.Column("occasion", LONG, nullable=False),
        sa.Column("type", sa.String, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("name", LONG, nullable=False),
        sa.Column("hash", LONG, nullable=False),
        sa.Column("content", LONG, nullable=False),
        sa.Column("interruptions", sa.Integer, nullable=False),
        sa.Column("observation", LONG),
        sa.Column("attempt", LONG),
        sa.Column("problem", LONG),
        sa.Column("notes", sa.String),
    )
    op.create_index("ix_file_hash", "file", ["hash"])
    op.create_index("ix_file_occasion", "file", ["occasion"])
    op.create_table(
        "receipt",
        sa.Column("attempt", LONG, primary_key=True),
        sa.Column("id", sa.String, nullable=False),
        sa.Column("body", sa.String, nullable=False),
    )
    op.create_table(
        "health",
        sa.Column("substrate", sa.String, primary_key=True),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("since", LONG, nullable=False),
        sa.Column("retry_at", LONG),
        sa.Column("blocked_until", LONG, nullable=False),
        sa.Column("free", sa.Integer, nullable=False),
        sa.Column("once_more", sa.Integer, nullable=False),
        sa.Column("lost", sa.Integer, nullable=False),
        sa.Column("failure", sa.String, nullable=False),
        sa.Column("code", sa.String, nullable=False),
        sa.Column("action", sa.String),
    )
    op.create_table(
        "outbox",
        sa.Column("id", LONG, primary_key=True),
        sa.Column("text", LONG, nullable=False),
        sa.Column("target", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("at", LONG, nullable=False),
        sa.Column("next_at", LONG, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
    )
    op.create_index("outbox_unsent", "outbox", ["state", "next_at"], sqlite_where=sa.text("state != 'sent'"))
    op.create_table(
        "poll",
        sa.Column("condition", LONG, primary_key=True),
        sa.Column("next_at", LONG, nullable=False),
        sa.Column("checked_at", LONG),
        sa.Column("seen", LONG),
        sa.Column("failures", sa.Integer, nullable=False),
    )
    op.create_index("ix_poll_next_at", "poll", ["next_at"])
    op.create_table(
        "state",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("genesis", sa.String, nullable=False),
        sa.Column("public_key", sa.String, nullable=False),
        sa.Column("seq", LONG, nullable=False),
        sa.Column("tip", sa.String, nullable=False),
        sa.Column("tick", LONG, nullable=False),
        sa.Column("head", sa.String, nullable=False),
        sa.Column("settings", LONG, nullable=False),
        sa.Column("hold", sa.String),
        sa.Column("self_grant", LONG),
        sa.Column("epoch", sa.Integer, nullable=False),
        sa.Column("erasing", sa.Integer, nullable=False),
        sa.Column("revised", LONG, nullable=False),
        sa.Column("noticed", LONG, nullable=False),
        sa.Column("items", LONG, nullable=False),
        sa.Column("summarised", LONG, nullable=False),
        sa.Column("unsummarised", LONG, nullable=False),
    )
    op.create_table(
        "item",
        sa.Column("id", LONG, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("at", LONG, nullable=False),
        sa.Column("text", LONG, nullable=False),
        sa.Column("start", sa.Integer, nullable=False),
        sa.Column("length", sa.Integer),
        sa.Column("speaker", LONG),
        sa.Column("source", LONG),
    )
    op.create_index("item_at", "item", ["at"])
    op.create_index("item_source", "item", ["source"], sqlite_where=sa.text("source IS NOT NULL"))
    op.create_table(
        "note",
        sa.Column("item", LONG, primary_key=True),
        sa.Column("key", LONG, nullable=False),
        sa.Column("text", LONG, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("current", sa.Integer, nullable=False),
        sa.Column("seq", LONG, nullable=False),
        sa.Column("retired", LONG),
        sa.Column("claimed", sa.String),
        sa.Column("type", sa.String, nullable=False),
        sa.Column("by", sa.String, nullable=False),
        sa.Column("inferred", sa.Integer, nullable=False),
        sa.Column("pinned", sa.Integer, nullable=False),
        sa.Column("closed", sa.Integer, nullable=False),
        sa.Column("due", LONG),
        sa.Column("omissions", LONG),
    )
    op.create_index("note_key", "note", ["key", "version"], unique=True)
    op.create_index("note_pinned", "note", ["item"], sqlite_where=sa.text("current = 1 AND pinned = 1"))
    op.create_index("note_text", "note", ["text"])
    op.create_table(
        "citation",
        sa.Column("item", LONG, primary_key=True),
        sa.Column("source", LONG, primary_key=True),
        sa.Column("any_of", sa.Integer, nullable=False),
    )
    op.create_index("ix_citation_source", "citation", ["source"])
    op.create_table(
        "claim",
        sa.Column("item", LONG, primary_key=True),
        sa.Column("subject", LONG, nullable=False),
        sa.Column("predicate", LONG, nullable=False),
        sa.Column("value", LONG, nullable=False),
        sa.Column("actor", LONG, nullable=False),
        sa.Column("stance", sa.String, nullable=False),
        sa.Column("mode", sa.String, nullable=False),
        sa.Column("functional", sa.Integer, nullable=False),
        sa.Column("valid_from", LONG),
        sa.Column("valid_until", LONG),
        sa.Column("contexts", sa.String, nullable=False),
        sa.Column("confidence", sa.Float),
        sa.Column("asserted_at", LONG, nullable=False),
        sa.Column("made", LONG, nullable=False),
        sa.Column("affirmed", LONG, nullable=False),
        sa.Column("trusted", sa.Integer, nullable=False),
        sa.Column("by_host", sa.Integer, nullable=False),
    )
    op.create_index("claim_slot", "claim", ["subject", "predicate"])
    op.create_table(
        "scope",
        sa.Column("name", LONG, primary_key=True),
    )
    op.create_table(
        "merge",
        sa.Column("id", LONG, primary_key=True),
        sa.Column("source", LONG, nullable=False),
        sa.Column("target", LONG, nullable=False),
        sa.Column("withdrawn", LONG),
    )
    op.create_table(
        "tombstone",
        sa.Column("digest", sa.String, primary_key=True),
    )
    op.create_table(
        "wake",
        sa.Column("key", LONG, primary_key=True),
        sa.Column("generation", LONG, nullable=False),
        sa.Column("due_at", LONG),
        sa.Column("awaits", sa.String),
        sa.Column("watch", sa.String),
        sa.Column("cue", LONG),
        sa.Column("own", sa.Integer, nullable=False),
        sa.Column("body", sa.String, nullable=False),
    )
    op.create_index("ix_wake_awaits", "wake", ["awaits"])
    op.create_index("ix_wake_due_at", "wake", ["due_at"])
    op.create_index("wake_armed", "wake", ["generation", "key"], sqlite_where=sa.text("watch IS NOT NULL"))
    op.create_index("wake_cue", "wake", ["watch", "cue"], sqlite_where=sa.text("watch IS NOT NULL"))
    op.create_index("wake_own", "wake", ["key"], sqlite_where=sa.text("own = 1"))
    op.create_index("wake_plain", "wake", ["due_at", "key"], sqlite_where=sa.text("watch IS NULL"))
    op.create_table(
        "notice",
        sa.Column("id", LONG, primary_key=True),
        sa.Column("at", LONG, nullable=False),
        sa.Column("type", sa.String, nullable=False),
        sa.Column("text", LONG, nullable=False),
    )
    op.create_table(
        "revision",
        sa.Column("id", LONG, primary_key=True),
        sa.Column("key", LONG, nullable=False),
        sa.Column("text", LONG, nullable=False),
        sa.Column("stage", sa.String, nullable=False),
        sa.Column("trial", LONG),
        sa.Column("open", sa.Integer, nullable=False),
        sa.Column("seed", sa.String),
        sa.Column("places", sa.Integer, nullable=False),
        sa.Column("looks", sa.Integer, nullable=False),
        sa.Column("tries", sa.Integer, nullable=False),
        sa.Column("verdict", LONG),
        sa.Column("adoption", LONG),
        sa.Column("monitored", LONG, nullable=False),
    )
    op.create_index("ix_revision_key", "revision", ["key"])
    op.create_index("ix_revision_text", "revision", ["text"])
    op.create_table(
        "assignment",
        sa.Column("id", LONG, primary_key=True),
        sa.Column("revision", LONG, nullable=False),
        sa.Column("at", LONG, nullable=False),
        sa.Column("trial", LONG),
        sa.Column("arm", sa.String),
        sa.Column("stratum", sa.Integer, nullable=False),
        sa.Column("episode", LONG),
        sa.Column("tick", LONG),
        sa.Column("matched", sa.Integer, nullable=False),
        sa.Column("applied", sa.Integer, nullable=False),
        sa.Column("by_model", sa.Integer, nullable=False),
        sa.Column("result", sa.String),
        sa.Column("graded", LONG),
    )
    op.create_index("assignment_trial", "assignment", ["trial", "arm", "graded"])
    op.create_index("ix_assignment_episode", "assignment", ["episode"])
    op.create_index("ix_assignment_revision", "assignment", ["revision"])
    op.create_table(
        "grading",
        sa.Column("id", LONG, primary_key=True),
        sa.Column("revision", LONG, nullable=False),
        sa.Column("attempt", LONG),
    )
    op.create_index("grading_attempt", "grading", ["revision", "attempt"])
    op.execute("CREATE VIRTUAL TABLE search USING fts5(terms, content='', detail=none, columnsize=0, tokenize='ascii')")
    op.execute("INSERT INTO search (search, rank) VALUES ('automerge', 2), ('crisismerge', 3), ('pgsz', 500)")
    op.execute("CREATE TABLE search_item (item INTEGER PRIMARY KEY, size INTEGER NOT NULL, cues INTEGER NOT NULL)")
    op.execute("CREATE TABLE search_speaker (term TEXT, speaker INTEGER, PRIMARY KEY (term, speaker)) WITHOUT ROWID")
    op.execute("CREATE TABLE search_gist (item INTEGER PRIMARY KEY, vector BLOB NOT NULL)")
    op.execute("CREATE TABLE search_detail (item INTEGER PRIMARY KEY, vectors BLOB NOT NULL)")
