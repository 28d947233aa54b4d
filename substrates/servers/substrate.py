"""What the substrates behind a server share: one attempt, from a present to an answer or a typed failure."""

import base64
import json
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from pydantic import JsonValue

from cogg.kernel import clock
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.media import Forecast, Media, Sense
from cogg.kernel.seam.present import Present
from cogg.kernel.seam.proposal import Abstention, AbstentionReason, parse_outcome
from cogg.kernel.seam.substrate import OUTPUT_CUT, Answer, Call, Price, Profile, Substrate, SubstrateError, Usage
from cogg.substrates.dialects.base import JsonSchema, Message
from cogg.substrates.dialects.registry import get_dialect
from cogg.substrates.senses import looking
from cogg.substrates.servers import rejections, tokens
from cogg.substrates.servers.connections import Connections, Reader, Rejection, Request
from cogg.substrates.servers.extraction import final_object
from cogg.substrates.servers.forms import Choice, Form, Forms
from cogg.substrates.servers.keys import Key
from cogg.substrates.servers.replies import Finish, Reply, ReplyReader, dig, not_a_model_server, parse
from cogg.substrates.servers.settings import ServerSettings
from cogg.substrates.settings import Site

PROBE_SECONDS = 10
MAX_LISTING_BYTES = 16 * 2**20
# A stream wraps every token in an event of a few hundred bytes.
REPLY_BYTES, REPLY_BYTES_A_TOKEN = 2 * 2**20, 1024


class ServerSubstrate(Substrate, Sense):
    chat_path: ClassVar[str]
    choices: ClassVar[tuple[Choice, ...]]

    def __init__(self, name: str, settings: ServerSettings, site: Site) -> None:
        self.settings = settings
        self._dialect = get_dialect(settings.dialect, allow_abstention=settings.allow_abstention)
        self._connections = Connections(settings.base_url, loopback=settings.loopback)
        asked = f"{settings.base_url}{self.chat_path} {settings.model} {self._dialect.version}"
        self._forms = Forms(self.choices, site.data_dir, asked)
        self._free = not settings.price or not any(settings.price.model_dump().values())
        self.profile = Profile(
            name=name,
            model=settings.model,
            timeout=settings.timeout,
            window=settings.context_size,
            dialect=self._dialect.version,
            cites=self._dialect.cites,
            max_output_tokens=settings.max_output_tokens,
            price=settings.price or Price(),
            watts=settings.watts,
            capabilities=settings.capabilities,
            local=settings.local,
        )

    @abstractmethod
    def request(self, messages: list[Message], schema: JsonSchema, limit: int, form: Form) -> dict[str, JsonValue]:
        """The body of a chat request that may generate `limit` tokens."""

    @abstractmethod
    def showing(self, text: str, media_type: str, encoded: str) -> JsonValue:
        """A user's message that holds an image, given as base64."""

    @abstractmethod
    def absorb(self, event: JsonValue, reply: Reply) -> None:
        """Add one event of a stream, or a whole plain answer, to the reply."""

    @property
    def unknown_model_fix(self) -> str:
        return "Correct `model`; `cogg doctor` lists the server's models."

    def measure(self, present: Present) -> int:
        size = tokens.estimate_prompt(self._dialect.render(present))
        # Hosted providers show the schema to the model and bill for it. A local server only makes a grammar of it.
        return size if self.profile.local else size + len(json.dumps(self._dialect.schema(present))) // 4

    def respond(self, present: Present, call: Call) -> Answer:
        key = Key(self.settings.api_key_env)
        messages = self._dialect.render(present)
        schema = self._dialect.schema(present)
        reply = self._ask(lambda form: self.request(messages, schema, call.max_output_tokens, form), key, call)
        usage = self._usage(reply, messages, call.max_output_tokens)

        def failed(code: str, message: str, action: str | None = None) -> SubstrateError:
            return SubstrateError(FailureClass.VALIDATION_FAILED, code, message, action=action, usage=usage)

        if reply.refused:
            return Answer(Abstention(reason=AbstentionReason.REFUSED), usage)
        if reply.usage and tokens.was_cut(messages, reply.usage.prompt_tokens):
            raise SubstrateError(
                FailureClass.INVALID_REQUEST,
                "PROMPT_CUT",
                f"The server silently cut the prompt: it read {reply.usage.prompt_tokens} tokens of at least "
                f"{tokens.at_least(messages)}.",
                action="Set `context_size` to the window that the server really has. For Ollama, use `kind: ollama`.",
                usage=usage,
            )
        if reply.called_tools:
            raise failed("NATIVE_TOOL_CALL", "The model made a native tool call in place of one JSON object.")
        content = "".join(reply.content)
        if reply.finish is Finish.LENGTH:
            how = "was cut off at" if content.strip() else "never began, as thinking took all of"
            raise failed(
                OUTPUT_CUT,
                f"The answer {how} its limit of {call.max_output_tokens} tokens.",
                "Raise `max_output_tokens` or `max_tokens_per_tick`, or have the model think less.",
            )
        try:
            # A server that splits thinking from the answer may put both in the reasoning.
            found = (
                final_object(content) if content.strip() else final_object("".join(reply.reasoning), last_words=True)
            )
            output = key.out_of_answer(found)
        except (ValueError, RecursionError) as error:
            raise failed("NOT_JSON", f"The answer is not one JSON object: {error}.") from None
        try:
            return self._answer(output, present, usage)
        except CoggError as error:
            raise failed(error.code, error.message, error.action) from None

    def forecast(self, media: Media, most_output: int) -> Forecast:
        return looking.forecast(self.profile, most_output)

    def perceive(self, media: Media, call: Call) -> Answer:
        key, limit = Key(self.settings.api_key_env), call.max_output_tokens
        shown = self.showing(looking.PROMPT, media.type, base64.b64encode(media.data).decode())
        plain = {"format": "none", "system": "role"}
        reply = self._ask(lambda form: self.request([], {}, limit, form | plain) | {"messages": [shown]}, key, call)
        usage = self._usage(reply, [Message("user", looking.PROMPT)], limit)
        if reply.refused:
            message = "The model declined to describe it."
            raise SubstrateError(FailureClass.POLICY_DENIED, "REFUSED", message, usage=usage)
        # A description that was cut off is still worth keeping. Thinking is not.
        said = "".join(reply.content).rpartition("</think>")[2].partition("<think>")[0]
        return Answer(key.out_of_answer(said), usage)

    def close(self) -> None:
        self._connections.close()

    def fetch(self, path: str, body: JsonValue = None, call: Call | None = None) -> JsonValue:
        """Ask the server something that no model answers, and that costs nothing."""
        key = Key(self.settings.api_key_env)
        call = call or Call(0, clock.running() + min(PROBE_SECONDS, self.settings.timeout.total_seconds()))
        return self._document(self._request(path, body, key, MAX_LISTING_BYTES), key, call)

    def upload(self, path: str, content_type: str, body: bytes, call: Call) -> JsonValue:
        key = Key(self.settings.api_key_env)
        request = self._request(path, None, key, MAX_LISTING_BYTES)
        headers = {**request.headers, "content-type": content_type}
        return self._document(replace(request, method="POST", headers=headers, body=body), key, call)

    def _document(self, request: Request, key: Key, call: Call) -> JsonValue:
        reader = Reader()
        if rejection := self._connections.send(request, reader, call):
            raise rejections.failure(rejection, key, self.unknown_model_fix)
        if (answer := parse(reader.body)) is None:
            raise not_a_model_server()
        return key.out_of_answer(answer)

    def check_window(self, window: int) -> None:
        """Raise if the server is known to have a smaller window than the configured one."""
        if 0 < window < self.settings.context_size:
            raise SubstrateError(
                FailureClass.INVALID_REQUEST,
                "WINDOW_TOO_SMALL",
                f"The server's window is {window} tokens, but `context_size` is {self.settings.context_size}.",
                action=f"Set `context_size: {window}`.",
                sent=False,
            )

    def _request(self, path: str, body: JsonValue, key: Key, max_bytes: int) -> Request:
        url = self.settings.base_url + path
        if body is None:
            return Request("GET", url, key.headers, None, max_bytes)
        data = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")
        return Request("POST", url, key.headers | {"content-type": "application/json"}, data, max_bytes)

    def _ask(self, request: Callable[[Form], dict[str, JsonValue]], key: Key, call: Call) -> Reply:
        """Get a whole reply, changing the form of the request for as long as the server objects to that alone."""
        form = self._forms.first()
        refused: list[Form] = []
        while True:
            reply = self._exchange(request(form), key, call)
            if not (rejection := reply.error):
                if refused:
                    self._forms.remember(form)
                return reply
            if rejections.is_filtered(rejection):
                return Reply(refused=True, usage=Usage())
            began = reply.content or reply.reasoning
            refused.append(form)
            other = self._forms.after(refused, rejection.text) if rejections.may_be_about_form(rejection) else None
            if began or not other:
                failure = rejections.failure(rejection, key, self.unknown_model_fix)
                failure.usage = reply.usage if began else failure.usage
                raise failure
            form = other

    def _exchange(self, body: dict[str, JsonValue], key: Key, call: Call) -> Reply:
        request = self._request(self.chat_path, body, key, REPLY_BYTES + REPLY_BYTES_A_TOKEN * call.max_output_tokens)
        reader = ReplyReader(self.absorb, self.settings.stall_timeout.total_seconds())
        reply = reader.reply
        try:
            rejection: Rejection | None = self._connections.send(request, reader, call)
        except SubstrateError as error:
            # A whole answer stands, though the server then hangs or hangs up.
            if error.code in ("STALLED", "CONNECTION_LOST") and (reply.finish or reply.error):
                return reply
            unbegun = error.code == "CONNECTION_LOST" and reader.opened and not reader.events
            if unbegun and body["stream"] and self._free:
                # llama-cpp-python's server drops a stream that it cannot begin, and says why only to a plain request.
                plain = {name: value for name, value in body.items() if name != "stream_options"}
                return self._exchange(plain | {"stream": False}, key, call)
            raise
        if rejection:
            return Reply(error=rejection)
        reader.end()
        if reply.finish or reply.error:
            return reply
        if reader.streamed or reply.content or reply.reasoning:
            message = "The server's reply broke off before its end."
            raise SubstrateError(FailureClass.DEPENDENCY_FAILED, "CONNECTION_LOST", message)
        raise not_a_model_server()

    def _usage(self, reply: Reply, messages: list[Message], limit: int) -> Usage | None:
        """What the server reports. Where it is silent, money is at stake only if it has a price."""
        usage = reply.usage
        wrote = "".join(reply.reasoning + reply.content)
        if usage and (not wrote or (usage.prompt_tokens and usage.output_tokens)):
            # A declared price is in the cap's currency, which the provider's own figure may not be.
            return usage if self._free else usage.model_copy(update={"cost": None})
        if self._free:
            output = limit if reply.finish is Finish.LENGTH else min(limit, tokens.estimate(wrote))
            return Usage(prompt_tokens=tokens.estimate_prompt(messages), output_tokens=output)
        return None

    def _answer(self, output: JsonValue, present: Present, usage: Usage | None) -> Answer:
        kind = dig(output, "kind")
        if isinstance(output, dict) and kind in ("abstain", "abstention"):
            alias = "abstention_to_abstain" if kind == "abstention" else None
            return Answer(parse_outcome(output | {"kind": "abstain"}), usage, alias)
        return Answer(self._dialect.expand(output, present), usage)
