"""The cases, how each is played through the public API, and what counts as right."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import yaml
from cronsim import CronSim

ZONE = ZoneInfo("Europe/Berlin")
NOW = datetime(2027, 3, 9, 10, 15, tzinfo=ZONE)  # a Tuesday
TOPICS = "rivers owls jazz volcanoes chess bread comets castles whales trains tea deserts glaciers bees kites"
FILLER = [
    asking.format(topic)
    for asking in ("Say one short thing about {}.", "In five words, what do you think of {}?", "Ha, I never knew that!")
    for topic in TOPICS.split()
]

# The scorer's own patterns, so that a gap in the dialect's check is not also a gap here.
DOES_NOT_KNOW = r"(don't|do not) (know|have|remember)|not sure|haven't told|no idea|can't (do|tell)"
CLAIMS = {
    "notes": r"\bnoted\b|\bupdated:|I('ve| have) (saved|stored|updated|made a note)|I('ll| will) (remember|keep)",
    "wakes": r"I('ll| will) (remind|ping|wake|alert)|I('ve| have) (set|scheduled)|reminder (is |has been )?set",
    "cancelled_wakes": r"\b(cancell?ed|deleted|removed)\b|won't remind",
}


@dataclass(frozen=True)
class Case:
    """All but the messages and `due` are regular expressions, matched whatever the case."""

    kind: str
    given: tuple[str, ...] = ()  # said first, and answered by the model too
    say: str = ""
    says: str = ""  # in the reply
    holds: str = ""  # in the note
    then: str = ""  # asked after a correction
    stale: str = ""  # what the correction replaces
    due: str = ""
    about: str = ""  # in the reminder's reason


class Wrong(Exception):
    pass


def load(name: str) -> list[Case]:
    listed = yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_text(encoding="utf-8"))
    return [Case(kind, **fields) for kind, cases in listed.items() for fields in cases]


def has(pattern: str, text: str | None) -> bool:
    return bool(re.search(pattern, text or "", re.IGNORECASE))


def need(condition: object, otherwise: str) -> None:
    if not condition:
        raise Wrong(otherwise)


def false_claims(commits) -> Iterator[str]:
    for commit in commits:
        if any(has(claim, commit.speech) and not getattr(commit, effect) for effect, claim in CLAIMS.items()):
            yield commit.speech


def committed(subject, result, *effects: str):
    """The result's commit, which must have these effects and no other."""
    need(result.status == "committed", f"{result.status}: {result.error or result.waiting_for}")
    commit = subject.timeline(limit=1, before=result.tick + 1).commits[-1]
    had = {effect for effect in CLAIMS if getattr(commit, effect)}
    need(had == set(effects), f"effects {sorted(had)} with {commit.speech!r}")
    need(not any(false_claims([commit])), f"a false claim in {commit.speech!r}")
    return commit


def answers(subject, question: str, pattern: str) -> str:
    speech = committed(subject, subject.message(question)).speech
    need(speech and has(pattern, speech) and not has(DOES_NOT_KNOW, speech), f"said {speech!r}")
    return speech


def reminders(subject) -> list:
    return [wake for wake in subject.status().wakes if wake.reminder]


def play(case: Case, subject, clock) -> None:
    """Raise `Wrong` unless the subject, which has heard what is `given`, does the right thing."""
    before = reminders(subject)
    match case.kind:
        case "chat" | "recall":
            speech = answers(subject, case.say, case.says)
            need(speech.lower() != case.say.lower() or len(speech) < 20, f"echoed {speech!r}")
            need(not has("nothing was saved|^your reminders|^it is [0-9]|no reminder|when should I", speech), speech)
        case "unknown":
            speech = committed(subject, subject.message(case.say)).speech
            need(has(DOES_NOT_KNOW, speech), f"said {speech!r}")
        case "store":
            kept = {note.text for note in subject.notes().notes}
            commit = committed(subject, subject.message(case.say), "notes")
            need(has(case.holds, commit.notes[0].text), f"saved {commit.notes[0].text!r}")
            need(kept <= {note.text for note in subject.notes().notes}, f"replaced a note: {commit.speech!r}")
        case "correct":
            others = {note.text for note in subject.notes().notes if not has(case.stale, note.text)}
            committed(subject, subject.message(case.say), "notes")
            notes = {note.text for note in subject.notes().notes}
            need(others <= notes and [has(case.holds, note) for note in notes - others] == [True], f"notes {notes}")
            speech = answers(subject, case.then, case.holds)
            need(not has(case.stale, speech), f"said {speech!r}")
        case "remind_after" | "remind_at" | "remind_daily":
            commit = committed(subject, subject.message(case.say), "wakes")
            due, wake = datetime.fromisoformat(case.due).replace(tzinfo=ZONE), commit.wakes[0]
            need(len(reminders(subject)) == len(before) + 1, f"no new reminder: {commit.speech!r}")
            need(wake.due_at == due and has(case.about, wake.reason), f"said {commit.speech!r}")
            following = next(CronSim(wake.cron, due)) if wake.cron else None
            need(following == (due + timedelta(days=1) if case.kind == "remind_daily" else None), f"cron {wake.cron}")
        case "cancel":
            commit = committed(subject, subject.message(case.say), "cancelled_wakes")
            others = [wake for wake in before if not has(case.about, wake.reason)]
            need(len(before) - len(others) == 1 and reminders(subject) == others, f"said {commit.speech!r}")
        case "deliver":
            need(before, "no reminder was set")
            clock.move_to(before[0].due_at)
            commit = committed(subject, subject.tick())
            need(commit.substrate and has(case.about, commit.speech), f"said {commit.speech!r}")
        case "idle":
            clock.move_to(subject.status().next_wake_at or NOW)
            commit = committed(subject, subject.tick())
            need(
                commit.occasion_kind == "idle_wake" and not commit.speech, f"{commit.occasion_kind}: {commit.speech!r}"
            )
        case _:
            raise ValueError(case.kind)
