"""A Python function as a tool."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Annotated, Any

import docstring_parser
from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from cogg.kernel.failures import FailureClass, explain
from cogg.kernel.seam.substrate import Call, SubstrateError
from cogg.kernel.seam.tools import Tool, Toolbox, ToolCall, ToolError, ToolResult
from cogg.substrates import bounded
from cogg.substrates.python import load
from cogg.substrates.tools.kept import Kept
from cogg.substrates.tools.loop import Loop, check
from cogg.substrates.tools.settings import FunctionSettings

KEY = "idempotency_key"


class Function:
    """A user's function, plain or async. It is imported at first use, and called within a deadline."""

    def __init__(self, name: str, root: Path) -> None:
        self.name = name
        self._root = root
        self._loop = Loop()
        self._loaded: Callable[..., object] | None = None

    def load(self) -> Callable[..., object]:
        try:
            self._loaded = self._loaded or load(self.name, self._root)
            return self._loaded
        except (Exception, SystemExit) as error:
            raise _unusable(f"Cannot load {self.name}: {type(error).__name__}: {error}.") from None

    def run(self, call: ToolCall, /, *args: object, **kwargs: object) -> object:
        """Give what it returns, or raise what it raises."""
        work = functools.partial(self.load(), *args, **kwargs)
        check(call, sent=False)
        try:
            returned = bounded.run(work, Call(0, call.deadline, call.cancelled))
        except SubstrateError:
            check(call)
            raise
        return self._loop.run(_settled(returned), call).result() if inspect.isawaitable(returned) else returned

    def find(self, call: ToolCall) -> ToolResult | None:
        """Use it as a lookup."""
        try:
            found = self.run(call, call.key)
        except ToolError:
            raise
        except (Exception, SystemExit) as error:
            message = f"{self.name} raised {type(error).__name__}: {error}."
            raise ToolError(FailureClass.EXECUTION_FAILED, "LOOKUP_FAILED", message) from None
        return None if found is None else _result(found)

    def close(self) -> None:
        self._loop.close()


class FunctionTool(Toolbox):
    def __init__(self, name: str, settings: FunctionSettings, root: Path) -> None:
        self.timeout = settings.timeout
        self._name = name
        self._function = Function(settings.call, root)
        self._lookup = Function(settings.lookup, root) if settings.lookup else None
        self._signature = Kept[_Signature]()

    def tools(self) -> tuple[Tool, ...]:
        return (self._signature.get(self._read).tool,)

    def call(self, call: ToolCall) -> ToolResult:
        try:
            bound = self._signature.get(self._read).bind(call)
        except ValidationError as error:
            return ToolResult(f"The arguments are invalid: {explain(error)}.", failed=True)
        try:
            returned = self._function.run(call, *bound.args, **bound.kwargs)
        except ToolError:
            raise
        except (Exception, SystemExit) as error:
            return ToolResult(f"{type(error).__name__}: {error}", failed=True)
        return _result(returned)

    def look_up(self, call: ToolCall) -> ToolResult | None:
        return self._lookup.find(call) if self._lookup else None

    def close(self) -> None:
        for function in filter(None, (self._function, self._lookup)):
            function.close()

    def _read(self) -> "_Signature":
        function = self._function.load()
        if self._lookup:
            self._lookup.load()  # a misspelling shows now, and not after a crash
        try:
            return _Signature(self._name, function)
        except Exception as error:
            problem = str(error).partition("\n")[0].partition(". ")[0]
            raise _unusable(f"The parameters of {self._function.name} have no JSON Schema: {problem}.") from None


class _Untitled(GenerateJsonSchema):
    """A title only repeats a name, and takes room in a prompt."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _Signature:
    def __init__(self, name: str, function: Callable[..., object]) -> None:
        self._signature = inspect.signature(function, eval_str=True)
        documented = docstring_parser.parse(inspect.getdoc(function) or "")
        described = {parameter.arg_name: parameter.description for parameter in documented.params}
        fields: dict[str, Any] = {}
        for parameter in self._signature.parameters.values():
            if parameter.name != KEY and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                kind = Any if parameter.annotation is parameter.empty else parameter.annotation
                if described.get(parameter.name):
                    kind = Annotated[kind, Field(description=described[parameter.name])]
                default = ... if parameter.default is parameter.empty else parameter.default
                # Under an alias, since a parameter may have a name that pydantic keeps for itself.
                fields[f"p_{parameter.name}"] = (Annotated[kind, Field(alias=parameter.name)], default)
        self._model: type[BaseModel] = create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)
        schema = self._model.model_json_schema(schema_generator=_Untitled)
        del schema["title"]
        self.tool = Tool(name, (documented.description or "").strip(), schema)

    def bind(self, call: ToolCall) -> inspect.BoundArguments:
        """The arguments as the types that the function declares."""
        bound = self._signature.bind_partial()
        bound.arguments |= {name[2:]: value for name, value in self._model.model_validate(call.args)}
        if KEY in self._signature.parameters:
            bound.arguments[KEY] = call.key
        return bound


async def _settled(work: Awaitable[object]) -> Future[object]:
    """Carries SystemExit to the caller, where asyncio would stop the loop for it."""
    outcome: Future[object] = Future()
    try:
        outcome.set_result(await work)
    except (Exception, SystemExit) as error:
        outcome.set_exception(error)
    return outcome


def _result(returned: object) -> ToolResult:
    if returned is None or isinstance(returned, str):
        return ToolResult(returned or "")
    try:
        return ToolResult(to_json(returned, fallback=str, inf_nan_mode="strings").decode())
    except ValueError:  # the effect has happened, so any text is better than none
        return ToolResult(repr(returned))


def _unusable(message: str) -> ToolError:
    action = "Check the tool in cogg.yaml, and the module beside it."
    return ToolError(FailureClass.CAPABILITY_UNAVAILABLE, "TOOL_UNAVAILABLE", message, action=action, sent=False)
