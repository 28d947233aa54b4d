"""The `python` substrate: a function from a present to a proposal, or from a file to words, run in this process."""

import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import operator
import sys
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import Field

from cogg.kernel.failures import FailureClass
from cogg.kernel.seam.media import Forecast, Media, Sense
from cogg.kernel.seam.present import Present
from cogg.kernel.seam.substrate import Answer, Call, Price, Profile, Substrate, SubstrateError, Usage
from cogg.kernel.values import Amount
from cogg.substrates import bounded
from cogg.substrates.settings import FUNCTION, Site, SubstrateSettings

_NOTHING_USED = Usage()
_importing = threading.RLock()


class PythonSettings(SubstrateSettings):
    kind: Literal["python"] = Field(description="A Python function, run in cogg's own process.")
    call: str = Field(
        pattern=FUNCTION, description="`module:function`. The module is looked for beside cogg.yaml first."
    )
    price: Price | None = Field(None, description="Per million of the tokens that the function reports.")
    max_cost_per_call: Amount = Field(0, description="Reserved before each call. Default: the most it has reported.")

    @property
    def model(self) -> str:
        return self.call

    def build(self, name: str, site: Site) -> Substrate:
        return PythonSubstrate(name, self, site.root)


class PythonSubstrate(Substrate, Sense):
    def __init__(self, name: str, settings: PythonSettings, root: Path) -> None:
        self.profile = Profile(
            name,
            settings.call,
            settings.timeout,
            max_output_tokens=settings.max_output_tokens,
            price=settings.price,
            max_cost_per_call=settings.max_cost_per_call,
            watts=settings.watts,
            capabilities=settings.capabilities,
        )
        self._root = root
        self._function: Callable[[Present | Media], object] | None = None

    def respond(self, present: Present, call: Call) -> Answer:
        return self._run(present, call)

    def forecast(self, media: Media, most_output: int) -> Forecast:
        return Forecast(self.profile, 0, min(self.profile.max_output_tokens or most_output, most_output))

    def perceive(self, media: Media, call: Call) -> Answer:
        return self._run(media, call)

    def probe(self) -> str:
        self._load()
        return f"{self.profile.model} can be imported"

    def _run(self, argument: Present | Media, call: Call) -> Answer:
        function = self._load()
        try:
            if inspect.iscoroutinefunction(function):
                import asyncio

                returned = bounded.run(lambda: asyncio.run(function(argument)), call, own_thread=True)
            else:
                returned = bounded.run(lambda: function(argument), call)
        except SubstrateError:
            raise
        except (Exception, SystemExit) as error:
            raise self._failure(error) from error
        return returned if isinstance(returned, Answer) else Answer(returned, _NOTHING_USED)

    def _load(self) -> Callable[[Present | Media], object]:
        if self._function is None:
            try:
                self._function = load(self.profile.model, self._root)
            except (Exception, SystemExit) as error:
                raise SubstrateError(
                    FailureClass.CAPABILITY_UNAVAILABLE,
                    "CALL_NOT_FOUND",
                    f"Cannot load {self.profile.model}: {type(error).__name__}: {error}.",
                    action=f"Check `call` of the substrate {self.profile.name}, and the module beside cogg.yaml.",
                    sent=False,
                ) from error
        return self._function

    def _failure(self, error: BaseException) -> SubstrateError:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        message = f"{self.profile.model} raised {type(error).__name__}: {error} ({frame.filename}:{frame.lineno})."
        kind = FailureClass.DEPENDENCY_FAILED if isinstance(error, ConnectionError) else FailureClass.EXECUTION_FAILED
        return SubstrateError(kind, "FUNCTION_RAISED", message)


def load(call: str, root: Path) -> Callable[..., object]:
    """Import `module:function`, preferring a module in `root` to any other of its name."""
    module, _, attribute = call.partition(":")
    top, dot, rest = module.partition(".")
    with _importing:
        importlib.invalidate_caches()
        spec = importlib.machinery.PathFinder.find_spec(top, [str(root)])
        if str(root) not in sys.path:
            sys.path.append(str(root))  # for the module's own imports
        if spec and spec.origin:
            if top in sys.modules and getattr(sys.modules[top], "__file__", None) != spec.origin:
                top = f"{top}_{hashlib.sha256(spec.origin.encode()).hexdigest()[:8]}"
            if top not in sys.modules:
                _execute(top, spec.origin)
        function: Callable[..., object] = operator.attrgetter(attribute)(importlib.import_module(top + dot + rest))
    if not callable(function):
        raise TypeError(f"{attribute} is not a function")
    return function


def _execute(name: str, path: str) -> None:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
