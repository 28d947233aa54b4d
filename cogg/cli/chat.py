"""`cogg chat`: a conversation in the terminal."""

import sys
import threading

from cogg.api.runtime import open
from cogg.api.subject import Subject
from cogg.cli import output, render
from cogg.cli.options import DEFAULTS, Options
from cogg.cli.talk import show_effects
from cogg.kernel import clock
from cogg.kernel.failures import CoggError, ConfigError
from cogg.kernel.tick.results import TickResult


def chat(*, options: Options = DEFAULTS) -> int:
    """Hold a conversation. Wakes fire while it is open, and unprompted speech appears as it comes."""
    with open(options.config) as runtime:
        conversation = _Chat(runtime.subject(options.subject), runtime.assembly.stopping, quiet=options.json)
        conversation.run()
    return output.show({"results": conversation.results}, lambda _: None)


class _Chat:
    def __init__(self, subject: Subject, over: threading.Event, *, quiet: bool) -> None:
        self.results: list[TickResult] = []
        self._subject = subject
        self._quiet = quiet
        self._interactive = sys.stdin.isatty() and not quiet
        self._seen = subject.status().tick
        self._printing = threading.Lock()
        self._over = over  # setting it also cancels a tick in flight
        self._typing = False

    def run(self) -> None:
        if self._interactive:
            import readline  # noqa: F401 (importing it gives `input` line editing)

            output.aside(f"Talking to {self._subject.name}. Ctrl-D leaves.")
        watcher = threading.Thread(target=self._watch, daemon=True)
        watcher.start()
        try:
            while (said := self._read()) is not None:
                if said.strip():
                    self._send(said)
        finally:
            self._over.set()
            watcher.join()
        self._show_unprompted()

    def _read(self) -> str | None:
        self._typing = self._interactive
        try:
            return input("you: " if self._interactive else "")
        except EOFError:
            if self._interactive:
                output.line()
            return None
        finally:
            self._typing = False

    def _send(self, said: str) -> None:
        try:
            result = self._subject.message(said)
        except ConfigError as error:
            output.complain(error.envelope)
            return
        self.results.append(result)
        self._show_unprompted()
        if not self._quiet:
            with self._printing:
                if result.speech is None:
                    render.tick(result)
                else:
                    self._say(result.speech)
                show_effects(self._subject, result)

    def _watch(self) -> None:
        while not self._over.wait(0.5):
            try:
                due = self._subject.next_due()
                if due and clock.instant(due) <= clock.now():
                    self._subject.tick()
                self._show_unprompted()
            except CoggError as error:
                if not self._over.is_set():
                    output.complain(error.envelope)
                    self._over.wait(30)

    def _show_unprompted(self) -> None:
        with self._printing:
            newest = self._subject.timeline(1).commits
            if self._quiet or not newest or newest[0].tick <= self._seen:
                return
            last, count = newest[0].tick, newest[0].tick - self._seen
            self._seen = last
            for commit in self._subject.timeline(count, before=last + 1).commits:
                if commit.speech and commit.unprompted:
                    self._say(commit.speech)

    def _say(self, speech: str) -> None:
        """If a line is being typed, the speech goes above it."""
        if self._typing:
            print("\r\x1b[K", end="", flush=True)
        output.line((f"{self._subject.name}: ", "green"), speech)
        if self._typing:
            import readline

            print(f"you: {readline.get_line_buffer().rstrip(chr(10))}", end="", flush=True)
