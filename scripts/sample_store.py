"""Write tests/stores/<format>: a small store with every kind of record, which later releases must still open.

Run `python -m scripts.sample_store` once for each format, with the `semantic` extra installed. The folder of a format
that was released is never rewritten.
"""

import gzip
import io
import json
import shutil
import tempfile
import wave
from datetime import timedelta
from pathlib import Path
from typing import Any
from unittest.mock import patch

import freezegun

import cogg
from cogg.kernel.memory import compaction
from cogg.kernel.seam.substrate import Price
from cogg.kernel.store.schema import REVISION
from cogg.testing import START, abstain, call, null, outage, remember, remind, speech, wake
from tests.kernel.conftest import Model
from tests.kernel.test_old_stores import STORES, summary

CONFIG = """\
# A sample for tests. The key in public-test-key is published with it, and protects nothing.
runtime: {data_dir: data, keys_dir: public-test-key}
substrates:
  mind: {kind: llama, model: unused.gguf, context_size: 8192}
  critic: {kind: llama, model: unused.gguf, context_size: 8192}
  ears: {kind: python, call: "parts:hear", capabilities: [audio]}
tools:
  price: {kind: python, call: "parts:price"}
  buy: {kind: python, call: "parts:buy"}
subjects:
  physalia:
    timezone: Europe/London
    notify: ["${NEVER_SET}"]
    tools: {price: allow, buy: ask}
    schedules: {morning: {cron: "0 7 * * *", reason: Plan the day}}
    substrates: [mind]
"""
COUNCIL = CONFIG.replace("substrates: [mind]", "council: {members: {mind: reasoner, critic: critic}}")
PARTS = '''\
def hear(media):
    return "The spare key is under the mat."


def price(item: str) -> str:
    """Say what an item costs."""
    return "3.20"


def buy(item: str) -> str:
    """Buy an item."""
    return f"Bought {item}."
'''


def forgetting(subject: cogg.Subject, mind: Model) -> None:
    """First, so that the ticks after it can all be replayed."""
    mind.answers(speech("I will keep that."))
    subject.message("My password is swordfish.")
    turn = {"at": "2026-12-24T10:00:00Z", "speaker": "Ada"}
    subject.import_turns(
        [turn | {"id": "swordfish", "text": "Gone."}, turn | {"id": "t2", "text": "I play the viola."}]
    )
    subject.embed()
    subject.forget(text="swordfish")


def memory(subject: cogg.Subject, mind: Model) -> None:
    mind.answers({"kind": "nonsense"}, remember("cat", "The cat is called Miso."))
    subject.message("My cat is called Miso.", key="cat")
    cat = subject.note_history("cat").notes[0].id
    mind.answers(speech("Miso.", sources=[cat], uncertainties=["It may have a nickname."]))
    subject.message("What is my cat called?")
    subject.add_note("vet", "Take Miso to the vet.", type="task", due="2027-02-01T09:00", sources=[cat], pin=True)
    subject.claim("ada l.", "city", "York", by="ada", contexts=["work"])
    subject.unmerge(subject.merge("ada l.", "ada").id)
    subject.grant_self_update(subject.submit("Be brief."))
    mind.answers({"kind": "self_update", "update": {"profile": "I am brief."}})
    subject.tick()
    with wave.open(sound := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(160))
    mind.answers(speech("Kept."), null(notes=[{"key": "gist", "type": "summary", "text": "Ada has a cat."}]))
    with patch.object(compaction, "PRESSURE", 10):  # to need fewer turns
        subject.message("Keep this.", attach=[cogg.Attachment("memo.wav", sound.getvalue())])
    subject.tick()


def wakes(subject: cogg.Subject, mind: Model, clock: Any) -> None:
    mind.answers(remind(after="10m"), null(wakes=[wake(after="2h", key="later")]), null(cancel_wakes=["later"]))
    for text in ("Remind me to stretch.", "Think it over.", "Never mind."):
        subject.message(text)
    clock.tick(timedelta(minutes=10))
    mind.answers(speech("Time to stretch."), speech("The backup is done."))
    subject.tick()
    subject.watch("The backup has reported", when={"event": "backup"})
    subject.event("backup ok")
    clock.tick(timedelta(minutes=1))
    subject.tick()
    subject.watch("The price has changed", when={"tool": "price", "args": {"item": "tea"}}, repeat=True)
    subject.add_wake("Water the plants", after="1h")


def actions(subject: cogg.Subject, mind: Model) -> None:
    mind.answers(call("buy", item="milk"), speech("I bought milk."), call("buy", item="bread"))
    subject.message("Buy milk.")
    subject.approve("a1")
    subject.message("Buy bread.")


def skills(subject: cogg.Subject, mind: Model) -> None:
    subject.add_skill("tea", "To brew green tea, heat the water to 80 degrees.", family="brewing")
    mind.answers(speech("At 80 degrees."))
    subject.message("How do I brew green tea?")
    subject.open_trial("tea", seed=1)
    subject.record_outcome(subject.begin_attempt("tea").id, "success", comment="It tasted good.")
    subject.withdraw_skill("tea")


def troubles(subject: cogg.Subject, mind: Model) -> None:
    subject.suspend()
    subject.resume()
    subject.rotate_key()
    mind.answers(abstain(detail="There is no picture."), outage())
    subject.message("What is in the picture?")
    subject.submit("Are you there?", key="pending")
    subject.tick()


def write(folder: Path, clock: Any) -> dict[str, object]:
    config, mind, critic = folder / "cogg.yaml", Model("mind", 8192), Model("critic", 8192, price=Price(output=10))
    (folder / "parts.py").write_text(PARTS)
    config.write_text(COUNCIL)
    with cogg.open(config, substrates={"mind": mind, "critic": critic}) as runtime:
        mind.answers(speech("95."), speech("95."))
        critic.answers(speech("115."), speech("95."))
        runtime.subject().message("What is 57 plus 38?")
    config.write_text(CONFIG)
    with cogg.open(config, substrates={"mind": mind}) as runtime:
        subject = runtime.subject()
        mind.answers(null())
        subject.tick()  # it learns that its models were replaced
        clock.tick(timedelta(minutes=1))
        forgetting(subject, mind)
        memory(subject, mind)
        wakes(subject, mind, clock)
        skills(subject, mind)
        actions(subject, mind)
        troubles(subject, mind)
        subject.export(folder / "physalia.cogg")
        return summary(subject)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, freezegun.freeze_time(START) as clock:
        folder = Path(scratch)
        (folder / "expected.json").write_text(json.dumps(write(folder, clock), indent=1) + "\n")
        for database in list(folder.rglob("*.db")):
            database.with_suffix(".db.gz").write_bytes(gzip.compress(database.read_bytes(), mtime=0))
        shutil.rmtree(STORES / REVISION, ignore_errors=True)
        shutil.copytree(folder, STORES / REVISION, ignore=shutil.ignore_patterns("*.db", "*.lock", "__pycache__"))


if __name__ == "__main__":
    main()
