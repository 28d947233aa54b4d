"""`cogg chat`: a conversation in the terminal."""

import sys
import termios
import threading

from cogg.api.runtime import open
from cogg.api.subject import Subject
from cogg.cli import output, render
from cogg.cli.options import DEFAULTS, Options
from cogg.cli.talk import show_effects
from cogg.kernel import clock
from cogg.kernel.failures import CoggError, ConfigError, FailureClass
from cogg.kernel.seam.tools import ActionState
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
        self._typing = ""  # the prompt at which a line is being typed
        self._asked: set[str] = set()

    def run(self) -> None:
        if self._interactive:
            import readline  # noqa: F401 (importing it gives `input` line editing)

            output.aside(f"Talking to {self._subject.name}. Ctrl-D leaves.")
        watcher = threading.Thread(target=self._watch, daemon=True)
        watcher.start()
        try:
            self._ask_approvals()
            while (said := self._read("you: ")) is not None:
                if said.strip():
                    self._send(said)
                self._ask_approvals()
        finally:
            self._over.set()
            watcher.join()
        self._show_unprompted()

    def _read(self, prompt: str) -> str | None:
        self._typing = prompt if self._interactive else ""
        try:
            return input(self._typing)
        except EOFError:
            if self._interactive:
                output.line()
            return None
        finally:
            self._typing = ""

    def _send(self, said: str) -> None:
        try:
            self._show(self._subject.message(said))
        except ConfigError as error:
            output.complain(error.envelope)

    def _ask_approvals(self) -> None:
        """Only a person at a terminal is asked, so that no piped line is taken for a yes."""
        while self._interactive and (new := [it for it in self._subject.approvals() if it.id not in self._asked]):
            self._asked.add((action := new[0]).id)
            with self._printing:
                output.line(f"{self._subject.name} asks for approval:")
                render.approval(action)
            termios.tcflush(sys.stdin, termios.TCIFLUSH)  # what was typed before the call was shown is no answer
            answer = (self._read("Allow it? [y]es, [n]o, Enter for later: ") or "").strip().lower()
            try:
                if answer in ("y", "yes"):
                    self._show(self._subject.approve(action.id))
                elif answer in ("n", "no"):
                    self._show(self._subject.deny(action.id))
                else:
                    output.aside(f"It waits for `cogg approve {action.id}` or `cogg deny {action.id}`.")
            except CoggError as error:
                output.complain(error.envelope)

    def _show(self, result: TickResult) -> None:
        self.results.append(result)
        self._show_unprompted()
        about_to_ask = (
            self._interactive and result.error and result.error.failure_class is FailureClass.AUTHORITY_REQUIRED
        )
        if not (self._quiet or about_to_ask):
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
                elif self._typing and commit.action and commit.action.state is ActionState.AWAITING_APPROVAL:
                    self._say(f"(asks to call {commit.action.tool}; press Enter to decide)")

    def _say(self, speech: str) -> None:
        """If a line is being typed, the speech goes above it."""
        if self._typing:
            print("\r\x1b[K", end="", flush=True)
        output.line((f"{self._subject.name}: ", "green"), speech)
        if self._typing:
            import readline

            print(f"{self._typing}{readline.get_line_buffer().rstrip(chr(10))}", end="", flush=True)
