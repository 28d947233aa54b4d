"""Asking several substrates at once. Each goes through the tick's own steps, on a thread of its own."""

import contextvars
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace

from cogg.flows.council.bench import Sitter
from cogg.flows.step import Step
from cogg.kernel.core import Core
from cogg.kernel.failures import CoggError
from cogg.kernel.seam.evidence import Evidence
from cogg.kernel.seam.substrate import SubstrateError, Usage
from cogg.kernel.tick.attempt import Emission, admit, respond
from cogg.kernel.tick.occasion import Chosen
from cogg.kernel.tick.present import Draft, present
from cogg.kernel.tick.route import Route
from cogg.kernel.tick.validate import Verdict, validate


@dataclass(slots=True)
class Reply:
    """What came of asking one substrate, repairs included."""

    sitter: Sitter
    route: Route
    attempts: list[int] = field(default_factory=list)
    tokens: int = 0  # that it generated
    verdict: Verdict | None = None  # its attempt runs on, until it is committed or passed over
    error: CoggError | None = None


class Hearing:
    def __init__(self, core: Core, chosen: Chosen, route: Route, step: Step, cancelled: Callable[[], bool]) -> None:
        self.replies: list[Reply] = []
        self._core, self._chosen, self._route, self._step = core, chosen, route, step
        self._interrupted = threading.Event()
        self._cancelled = lambda: self._interrupted.is_set() or cancelled()
        with core.read() as tx:
            self.anchors = tx.state

    @property
    def tokens_left(self) -> int:
        return self._route.tokens_left - sum(reply.tokens for reply in self.replies)

    def ask(self, sitters: Sequence[Sitter], evidence: Evidence | None, share: int) -> list[Reply]:
        """Each may generate `share` tokens. No thread outlives the call, even if it is interrupted."""
        replies = [Reply(it, self._route.branch(it.substrate, share)) for it in sitters]
        self.replies += replies
        with ThreadPoolExecutor(len(replies), "cogg-council") as threads:
            try:
                asked = [
                    threads.submit(contextvars.copy_context().run, self._ask, self._step.branch(), reply, evidence)
                    for reply in replies
                ]
                wait(asked)
            except BaseException:
                self._interrupted.set()
                raise
        for each in asked:
            each.result()
        return replies

    def _ask(self, step: Step, reply: Reply, evidence: Evidence | None) -> None:
        core, occasion = self._core, self._chosen.occasion
        for ask in reply.route:
            try:
                draft = step(present, core, occasion, replace(ask, brief=reply.sitter.brief), evidence)
                # One set of anchors for all, so that no answer from before an erasure is shown or signed after it.
                emission = step(self.attempt, reply, replace(draft, state=self.anchors))
                reply.verdict = step(validate, core, emission)
                return
            except CoggError as error:
                reply.error = error
                reply.route.failed(error)

    def attempt(self, reply: Reply, draft: Draft) -> Emission:
        admission, used = admit(self._core, draft), None
        reply.attempts.append(admission.id)
        try:
            emission = respond(self._core, admission, self._cancelled)
            used = emission.answer.usage
        except SubstrateError as error:
            used = error.usage
            raise
        finally:
            reply.tokens += (used or Usage(output_tokens=draft.room)).output_tokens
        return emission
