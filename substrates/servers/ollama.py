"""The `ollama` substrate: Ollama's own API, which unlike its `/v1` lets a request set the window."""

from pydantic import JsonValue

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.media import Media
from cogg.kernel.seam.present import Present
from cogg.kernel.seam.substrate import Answer, Call, Capability, SubstrateError, Usage
from cogg.substrates.dialects.base import JsonSchema, Message
from cogg.substrates.servers.forms import Choice, Form
from cogg.substrates.servers.replies import Finish, Reply, count, dig
from cogg.substrates.servers.substrate import ServerSubstrate

_NOT_OPTIONS = ("think", "keep_alive")


class Ollama(ServerSubstrate):
    chat_path = "/api/chat"
    choices = (Choice("format", ("schema", "json", "none"), r"\bformat\b|schema|grammar"),)
    _known_local = False

    @property
    def unknown_model_fix(self) -> str:
        return f"Run `ollama pull {self.settings.model}`, or correct `model`."

    def request(self, messages: list[Message], schema: JsonSchema, limit: int, form: Form) -> dict[str, JsonValue]:
        parameters = self.settings.parameters
        options = {name: value for name, value in parameters.items() if name not in _NOT_OPTIONS}
        body: dict[str, JsonValue] = {
            **{name: parameters[name] for name in _NOT_OPTIONS if name in parameters},
            "model": self.settings.model,
            "messages": [{"role": message.role, "content": message.content} for message in messages],
            "stream": True,
            # Without these, Ollama drops the start of a long prompt and says nothing.
            "truncate": False,
            "shift": False,
            "options": options | {"num_ctx": self.settings.context_size, "num_predict": limit},
        }
        if form["format"] != "none":
            body["format"] = schema if form["format"] == "schema" else "json"
        return body

    def showing(self, text: str, media_type: str, encoded: str) -> JsonValue:
        return {"role": "user", "content": text, "images": [encoded]}

    def absorb(self, event: JsonValue, reply: Reply) -> None:
        message = dig(event, "message")
        reply.write(dig(message, "content"), dig(message, "thinking"))
        reply.called_tools |= bool(dig(message, "tool_calls"))
        if dig(event, "done"):
            reply.finish = Finish.LENGTH if dig(event, "done_reason") == "length" else Finish.STOP
            reply.ended = True
            prompt, output = count(event, "prompt_eval_count"), count(event, "eval_count")
            if prompt or output:
                cached = count(event, "prompt_eval_cached_count")
                reply.usage = Usage(prompt_tokens=prompt, cached_tokens=cached, output_tokens=output)

    def respond(self, present: Present, call: Call) -> Answer:
        if not self._known_local:
            self._refuse_a_hidden_cloud(call)
        return super().respond(present, call)

    def perceive(self, media: Media, call: Call) -> Answer:
        if not self._known_local:
            self._refuse_a_hidden_cloud(call)
        return super().perceive(media, call)

    def probe(self) -> str:
        self._refuse_a_hidden_cloud(None)
        shown = self.fetch("/api/show", {"model": self.settings.model})
        abilities = dig(shown, "capabilities")
        if isinstance(abilities, list) and "completion" not in abilities:
            message, fix = f"{self.settings.model} is not a chat model.", "Correct `model`."
            raise SubstrateError(FailureClass.ADMISSION_REJECTED, "NOT_A_CHAT_MODEL", message, action=fix, sent=False)
        if isinstance(abilities, list) and Capability.VISION in self.profile.capabilities and "vision" not in abilities:
            message, fix = f"{self.settings.model} cannot see.", "Correct `model`, or take `vision` out."
            raise SubstrateError(FailureClass.ADMISSION_REJECTED, "NO_VISION", message, action=fix, sent=False)
        family = dig(shown, "model_info", "general.architecture")
        self.check_window(count(shown, "model_info", f"{family}.context_length"))
        return f"{self.settings.model} at {self.settings.base_url}"

    def _refuse_a_hidden_cloud(self, call: Call | None) -> None:
        """A copy of a cloud model can have any name, so only Ollama can say where a model runs."""
        if not self.profile.local:
            return
        try:
            models = dig(self.fetch("/api/tags", call=call), "models")
        except SubstrateError as error:
            if error.code not in ("NOT_FOUND", "BAD_REPLY"):
                error.usage, error.sent = Usage(), False
                raise
            self._known_local = True  # it only imitates Ollama's chat
            return
        name = _short_name(self.settings.model)
        entries = models if isinstance(models, list) else []
        listed = [model for model in entries if _short_name(str(dig(model, "name"))) == name]
        if any(dig(model, "remote_host") for model in listed):
            raise SubstrateError(
                FailureClass.ADMISSION_REJECTED,
                "MODEL_IS_REMOTE",
                f"Ollama would send the prompts for {self.settings.model} to another machine.",
                action="Choose a local model, or allow this with `remote: true` and a `price`.",
                sent=False,
            )
        self._known_local = bool(listed)


def _short_name(model: str) -> str:
    return model.rpartition("/")[2].lower().removesuffix(":latest")
