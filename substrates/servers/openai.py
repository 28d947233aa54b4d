"""The `openai` substrate: any server with a Chat Completions API."""

import difflib
import re

from pydantic import JsonValue

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.media import Forecast, Media
from cogg.kernel.seam.substrate import Answer, Call, Capability, SubstrateError, Usage
from cogg.substrates.dialects.base import JsonSchema, Message
from cogg.substrates.servers import transcription
from cogg.substrates.servers.forms import Choice, Form
from cogg.substrates.servers.replies import Finish, Reply, count, dig, not_a_model_server
from cogg.substrates.servers.settings import OpenAISettings
from cogg.substrates.servers.substrate import ServerSubstrate

# These take any name for a model, and answer with the one that they have loaded.
_ANY_NAME = ("llamacpp", "me")
_OLLAMA = "library"
_DEEPEST_BOUND = 250
_NEEDS_ESCAPE = re.compile(r'["\\\x00-\x1f\U00010000-\U0010ffff]')


class OpenAI(ServerSubstrate):
    settings: OpenAISettings
    chat_path = "/chat/completions"
    choices = (
        Choice(
            "limit",
            ("max_tokens", "max_completion_tokens"),
            r"(?:unsupported|unrecognized|unknown|unexpected|extra|deprecated|use ).{0,40}max_(?:completion_)?tokens"
            r"|max_(?:completion_)?tokens\W.{0,40}(?:not (?:supported|permitted|allowed)|unsupported|deprecated)",
        ),
        Choice("usage", ("asked", "unasked"), r"stream_options|include_usage"),
        Choice(
            "format",
            ("json_schema", "json_object_with_schema", "json_object", "none"),
            r"response.format|json.(?:object|mode)|schema|grammar|structured.output|guided.(?:json|decoding)",
        ),
        Choice(
            "stream",
            ("yes", "no"),
            r"\bstream(?:ing)?\b.{0,40}(?:support|allowed)|(?:support|verified).{0,40}\bstream(?:ing)?\b",
        ),
        Choice("system", ("role", "in_user"), r"system\W{0,2}(?:role|message|prompt)|support\W+system|roles must alt"),
    )

    def request(self, messages: list[Message], schema: JsonSchema, limit: int, form: Form) -> dict[str, JsonValue]:
        if form["system"] == "in_user":
            messages = [Message("user", f"{messages[0].content}\n\n{messages[1].content}"), *messages[2:]]
        body: dict[str, JsonValue] = {
            **self.settings.parameters,
            "model": self.settings.model,
            "messages": [{"role": message.role, "content": message.content} for message in messages],
            form["limit"]: limit,
            "stream": form["stream"] == "yes",  # so that a stall shows, and hanging up stops the model
        }
        if body["stream"] and form["usage"] == "asked":
            body["stream_options"] = {"include_usage": True}
        match form["format"]:
            case "json_schema":  # not `strict`, which has no optional fields
                body["response_format"] = {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}
            case "json_object_with_schema":
                body["response_format"] = {"type": "json_object", "schema": _tamed(schema)}
            case "json_object":
                body["response_format"] = {"type": "json_object"}
        return body

    def showing(self, text: str, media_type: str, encoded: str) -> JsonValue:
        image: JsonValue = {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{encoded}"}}
        return {"role": "user", "content": [image, {"type": "text", "text": text}]}

    def forecast(self, media: Media, most_output: int) -> Forecast:
        if media.needs is Capability.AUDIO:
            return transcription.forecast(self.profile, self.settings, media)
        return super().forecast(media, most_output)

    def perceive(self, media: Media, call: Call) -> Answer:
        if media.needs is Capability.AUDIO:
            reply = self.upload(transcription.PATH, *transcription.form(self.settings, media), call)
            return transcription.answer(reply, self.settings)
        return super().perceive(media, call)

    def absorb(self, event: JsonValue, reply: Reply) -> None:
        choice = dig(event, "choices", 0)
        delta, finish = dig(choice, "delta"), dig(choice, "finish_reason")
        message = dig(choice, "message") if delta is None else delta
        content = dig(message, "content")
        if isinstance(content, list):
            content = "".join(text for part in content if isinstance(text := dig(part, "text"), str))
        reply.write(content, dig(message, "reasoning_content") or dig(message, "reasoning"))
        reply.refused |= bool(dig(message, "refusal")) or finish == "content_filter"
        reply.called_tools |= bool(dig(message, "tool_calls") or dig(message, "function_call"))
        if finish or (delta is None and isinstance(message, dict)):
            cut = finish in ("length", "model_length", "max_tokens") or reply.finish is Finish.LENGTH
            reply.finish = Finish.LENGTH if cut else Finish.STOP
        reply.usage = _usage(event) or reply.usage

    def probe(self) -> str:
        name, url = self.settings.model, self.settings.base_url
        try:
            listing = self.fetch("/models")
        except SubstrateError as error:
            if error.code != "NOT_FOUND":
                raise
            return self._probe_unlisted()
        models = listing if isinstance(listing, list) else dig(listing, "data")
        if not isinstance(models, list):
            raise not_a_model_server()
        by_name = {found: model for model in models if isinstance(found := dig(model, "id"), str)}
        model = next((by_name[form] for form in (name, f"{name}:latest", f"models/{name}") if form in by_name), None)
        if model is None and len(models) == 1 and dig(models, 0, "owned_by") in _ANY_NAME:
            model = models[0]
        if model is None:
            nearest = difflib.get_close_matches(name, by_name, n=5, cutoff=0)
            raise SubstrateError(
                FailureClass.ADMISSION_REJECTED,
                "UNKNOWN_MODEL",
                f"{url} does not list the model {name}.",
                action=f"Set `model` to one that it has: {', '.join(repr(n[:100]) for n in nearest) or 'it has none'}.",
                sent=False,
            )
        self.check_window(
            count(model, "max_model_len") or count(model, "context_length") or count(model, "meta", "n_ctx")
        )
        if dig(model, "owned_by") == _OLLAMA:
            return f"{name} at {url}. This is Ollama, which ignores `context_size` here: use `kind: ollama`"
        return f"{name} at {url}"

    def _probe_unlisted(self) -> str:
        """A request with no messages is free, and is refused as invalid only where the URL and key are right."""
        path = transcription.PATH if self.profile.capabilities == (Capability.AUDIO,) else self.chat_path
        try:
            self.fetch(path, {"model": self.settings.model, "messages": [], "max_tokens": 1})
        except SubstrateError as error:
            if error.code != "REQUEST_REJECTED":
                raise
        return f"{self.settings.base_url} answers, but does not list its models"


def _tamed(node: JsonValue) -> JsonValue:
    """The schema for llama-cpp-python's server, which dies of a grammar that it cannot parse.

    It writes a bound as that many nested groups, of which llama.cpp takes 256, and it does not escape a backslash.
    """
    if isinstance(node, list):
        return [_tamed(part) for part in node]
    if not isinstance(node, dict):
        return node
    tamed = {name: _tamed(part) for name, part in node.items()}
    for bound in ("maxLength", "maxItems"):
        if count(node, bound) > _DEEPEST_BOUND:
            tamed[bound] = _DEEPEST_BOUND
    if isinstance(pattern := node.get("pattern"), str):
        tamed["pattern"] = pattern.replace(r"\.", "[.]")
        if "\\" in pattern.replace(r"\.", ""):
            del tamed["pattern"]
    if isinstance(values := node.get("enum"), list) and any(_NEEDS_ESCAPE.search(str(value)) for value in values):
        del tamed["enum"]
    return tamed


def _usage(event: JsonValue) -> Usage | None:
    usage = dig(event, "usage") or dig(event, "x_groq", "usage")
    prompt, output = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    if not prompt and not output:
        return None
    # Some providers count thinking beside the completion and not in it. The total has it either way.
    thinking = count(usage, "completion_tokens_details", "reasoning_tokens")
    output = max(output + thinking if thinking > output else output, count(usage, "total_tokens") - prompt)
    cached = (
        count(usage, "prompt_tokens_details", "cached_tokens")
        or count(usage, "prompt_cache_hit_tokens")
        or count(usage, "cache_read_input_tokens")
        or count(event, "timings", "cache_n")
    )
    cost = dig(usage, "cost")
    return Usage(
        prompt_tokens=prompt + cached if cached > prompt else prompt,  # and some count only what was not cached
        cached_tokens=cached,
        output_tokens=output,
        cost=float(cost) if isinstance(cost, int | float) and 0 < cost < 1e6 else None,
    )
