"""The `llama` substrate: a GGUF model on this machine."""

import contextlib
import importlib.util
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

from cogg.kernel import clock, strict_json
from cogg.kernel.failures import CoggError, FailureClass
from cogg.kernel.seam.media import Forecast, Media, Sense
from cogg.kernel.seam.present import Block, Occasion, OccasionKind, Present
from cogg.kernel.seam.proposal import Outcome, Proposal
from cogg.kernel.seam.substrate import OUTPUT_CUT, Answer, Call, Profile, Substrate, SubstrateError, Usage
from cogg.substrates.dialects.registry import get_dialect
from cogg.substrates.llama import files, vision
from cogg.substrates.llama.files import File, unavailable
from cogg.substrates.llama.placement import format_size, place, spread
from cogg.substrates.llama.pool import Job, pool_for
from cogg.substrates.llama.protocol import Chat, Ending, Failed, Fault, Measure
from cogg.substrates.llama.resident import Setup
from cogg.substrates.llama.settings import HUB, LlamaSettings
from cogg.substrates.senses import looking
from cogg.substrates.senses.look import Look
from cogg.substrates.settings import Site

_EXTRA = ("llama_cpp", "llguidance", "gguf", "huggingface_hub", "jinja2", "numpy")


class LlamaSubstrate(Substrate, Sense):
    def __init__(self, name: str, settings: LlamaSettings, site: Site) -> None:
        self._name = name
        self._settings = settings
        self._site = site
        self._dialect = get_dialect(settings.dialect, allow_abstention=settings.allow_abstention)
        self._pool = pool_for(site)
        self._sources = (settings.model, *(lora.path for lora in settings.lora))
        self._found: list[File] | None = None

    @cached_property
    def profile(self) -> Profile:  # type: ignore[override]
        settings = self._settings
        adapters = (f"{self._identify(lora.path)} × {lora.scale:g}" for lora in settings.lora)
        return Profile(
            name=self._name,
            model=" + ".join((self._identify(settings.model), *adapters)),
            timeout=settings.timeout,
            window=settings.context_size,
            dialect=self._dialect.version,
            cites=self._dialect.cites,
            max_output_tokens=settings.max_output_tokens,
            watts=settings.watts,
            capabilities=settings.capabilities,
        )

    def measure(self, present: Present) -> int:
        setup, late = self._setup(), self._timer()
        with self._translating(sent=False), self._pool.model(setup, late) as (model, _):
            return model.process.ask(Measure(self._chat(present)), late)

    def respond(self, present: Present, call: Call) -> Answer:
        home = self._pool.home(present.context)
        began = clock.running()
        setup = self._setup()
        call = replace(call, deadline=call.deadline + clock.running() - began)  # a download is not the model's time
        schema = json.dumps(self._dialect.schema(present))
        job = Job(setup, home, self._chat(present), schema, call.max_output_tokens)
        with self._translating(sent=True, call=call):
            completion, continuation = self._pool.complete(job, call, lambda: _check(call, None))
        usage = Usage(
            prompt_tokens=completion.prompt_tokens,
            cached_tokens=completion.cached_tokens,
            output_tokens=completion.output_tokens,
            cost=None,
            continuation=continuation,
        )
        if completion.ending is Ending.STOPPED:
            _check(call, usage)
            message = "The context was dropped or closed while the model was working on it."
            raise SubstrateError(FailureClass.CONFLICT, "CONTEXT_GONE", message, usage=usage)
        if completion.ending is Ending.CUT:
            message = f"The answer was cut off after {usage.output_tokens} tokens."
            raise SubstrateError(FailureClass.VALIDATION_FAILED, OUTPUT_CUT, message, usage=usage)
        outcome = self._expand(completion.text, present, usage)
        if isinstance(outcome, Proposal) and self._settings.residency == "hot":
            self._pool.prefill(Job(setup, home, self._chat(_next(present, outcome)), rouses=False))
        return Answer(outcome, usage)

    def forecast(self, media: Media, most_output: int) -> Forecast:
        return looking.forecast(self.profile, most_output)

    def perceive(self, media: Media, call: Call) -> Answer:
        settings, policy, began = self._settings, self._site.residency, clock.running()
        setup, projector = self._setup(), files.fetch(settings.mmproj or "", self._site.root).path
        call = replace(call, deadline=call.deadline + clock.running() - began)  # a download is not the model's time
        with self._translating(sent=True, call=call):
            with self._pool.model(setup, self._timer(), linger=0) as (_, shape):
                shape = replace(shape, weight_bytes=shape.weight_bytes + projector.stat().st_size)
            window, limit = settings.context_size, call.max_output_tokens
            layers = place(shape, window, settings.gpu_layers, policy)
            needed = spread(shape.weight_bytes + shape.kv_bytes_per_token * window, shape, layers)
            model, mmap = setup.model.path, policy.allow_mmap
            look = Look(model, projector, media.data, looking.PROMPT, window, limit, layers, mmap, settings.threads)
            with self._pool.visit(needed, call, lambda: _check(call, None)):
                seen = vision.describe(look, call)
        return Answer(seen.text, Usage(prompt_tokens=seen.prompt_tokens, output_tokens=seen.output_tokens))

    def prepare(self, present: Present) -> None:
        with contextlib.suppress(SubstrateError, OSError):  # the call itself will say what is wrong
            fetched = all(files.locate(source, self._site.root).is_file() for source in self._sources)
            if fetched and self._settings.residency == "hot":
                self._pool.prefill(Job(self._setup(), self._pool.home(present.context), self._chat(present)))

    def drop(self, context: str) -> None:
        self._pool.drop(context)

    def probe(self) -> str:
        _require_extra()
        settings, policy = self._settings, self._site.residency
        for source in filter(None, (*self._sources, settings.mmproj)):
            if source.startswith(HUB) and not files.locate(source, self._site.root).is_file():
                return f"{source} is not on this machine yet, and will be fetched at its first use"
            files.fetch(source, self._site.root)
        with self._translating(sent=False), self._pool.model(self._setup(), self._timer()) as (_, shape):
            layers = place(shape, settings.context_size, settings.gpu_layers, policy)
        kv = format_size(shape.kv_bytes_per_token * settings.context_size)
        where = f"{layers} of {shape.layers + 1} layers on the GPU" if layers else "on the CPU"
        found = [f"{shape.description}, {where}", f"{format_size(shape.weight_bytes)} of weights and {kv} a context"]
        if shape.gpu and not layers and settings.gpu_layers:
            found.append("raise `gpu_memory_budget` to use the GPU")
        if settings.context_size > shape.trained_context:
            found.append(f"lower `context_size` to the {shape.trained_context} tokens that it was trained for")
        return "; ".join(found)

    def close(self) -> None:
        self._pool.close(self._name)

    def _identify(self, source: str) -> str:
        """A file is known by its content, so moving it changes nothing and replacing it does."""
        if source.startswith(HUB):
            return source
        path = files.locate(source, self._site.root)
        try:
            return f"{path.name}@{files.sample(path)}"
        except OSError:
            return path.name

    def _setup(self) -> Setup:
        """Looks at the files each time, so that one which is deleted, put back or replaced takes effect at once."""
        if self._found is None:
            _require_extra()
        found = [files.fetch(source, self._site.root) for source in self._sources]
        if found != self._found:
            self._found = found
            vars(self).pop("profile", None)
        adapters = tuple(zip(found[1:], (lora.scale for lora in self._settings.lora), strict=True))
        return Setup(self._name, self._settings, found[0], adapters, self._dialect)

    def _timer(self) -> Callable[[], bool]:
        deadline = clock.running() + self._settings.timeout.total_seconds()
        return lambda: clock.running() > deadline

    def _chat(self, present: Present) -> Chat:
        return tuple((message.role, message.content) for message in self._dialect.render(present))

    def _expand(self, text: str, present: Present, usage: Usage) -> Outcome:
        try:
            return self._dialect.expand(strict_json.loads(text), present)
        except CoggError as error:
            raise SubstrateError(error.failure_class, error.code, error.message, usage=usage) from None
        except ValueError as error:
            message = f"The answer is not valid JSON: {error}."
            raise SubstrateError(FailureClass.VALIDATION_FAILED, "INVALID_PROPOSAL", message, usage=usage) from None

    @contextlib.contextmanager
    def _translating(self, *, sent: bool, call: Call | None = None) -> Iterator[None]:
        """The one place where the inference process's faults become failures."""
        model = self._settings.model
        try:
            yield
        except OSError as refused:
            message = f"No process could be started for {model}: {refused.strerror}."
            raise unavailable("MODEL_UNLOADABLE", message, "Check the machine's free memory and its limits.") from None
        except Failed as failed:
            match failed.fault:
                case Fault.UNLOADABLE | Fault.TEMPLATE:
                    action = "Use a complete GGUF file of an instruction-tuned model, and adapters made for it."
                    raise unavailable("MODEL_UNLOADABLE", f"{model} cannot be used: {failed.detail}.", action) from None
                case Fault.TOO_LONG:
                    error = SubstrateError(FailureClass.INVALID_REQUEST, "PROMPT_TOO_LONG", failed.detail, sent=False)
                case Fault.GRAMMAR:
                    message = f"The answer's schema could not be enforced: {failed.detail}."
                    error = SubstrateError(FailureClass.EXECUTION_FAILED, "GRAMMAR_FAILED", message)
                case Fault.CRASHED:
                    if call and (call.cancelled() or not call.remaining()):
                        call.check()  # it hung, and was killed for that
                    message = f"{model} crashed: {failed.detail}."
                    action = "It starts again at the next attempt. If this repeats, check the machine's free memory."
                    error = SubstrateError(
                        FailureClass.EXECUTION_FAILED, "MODEL_CRASHED", message, action=action, sent=sent
                    )
            raise error from None


def _check(call: Call, usage: Usage | None) -> None:
    """Raise if the call is over, charging it what was computed. None means that it never left the queue."""
    try:
        call.check()
    except SubstrateError as error:
        raise SubstrateError(
            error.failure_class, error.code, error.message, usage=usage, sent=usage is not None
        ) from None


def _next(present: Present, answer: Proposal) -> Present:
    """The likeliest next present: this answer is committed, and a person writes."""
    occasion = Occasion("", OccasionKind.EXTERNAL_MESSAGE, present.now, text="")
    blocks = (*present.blocks[:-1], replace(present.blocks[-1], answer=answer), Block(present.now, occasion))
    return replace(present, occasion=occasion, blocks=blocks, repair=None)


def _require_extra() -> None:
    if missing := [name for name in _EXTRA if not importlib.util.find_spec(name)]:
        message = f"Local models need cogg's `local` extra, and {missing[0]} is not installed."
        raise unavailable("EXTRA_MISSING", message, 'Run `pip install ".[local]"` in cogg\'s checkout.')
