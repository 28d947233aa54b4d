"""Evidence packets: what a host asserts for one attempt, bound to one head and one occasion."""

import hashlib
import json
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, JsonValue, ValidationError, model_validator

from cogg.kernel import strict_json
from cogg.kernel.failures import CoggError, FailureClass, explain
from cogg.kernel.values import Frozen, Storable

MAX_PACKETS = 16
MAX_BYTES = 32 * 1024
MAX_PRODUCER_BYTES = 200


def canonical(value: JsonValue) -> bytes:
    """Compact UTF-8 JSON with sorted keys: the bytes that a packet's id is the SHA-256 of."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode()


class PacketBody(Frozen):
    model_config = ConfigDict(serialize_by_alias=True)

    schema_name: Literal["cogg:input/v1"] = Field(alias="schema")
    kind: Literal["observation", "inference"]
    producer: Annotated[str, Field(strict=True, min_length=1), Storable]
    content: JsonValue
    sources: tuple[str, ...]

    @model_validator(mode="after")
    def _is_well_formed(self) -> Self:
        if len(self.producer.encode()) > MAX_PRODUCER_BYTES:
            raise ValueError(f"a producer is at most {MAX_PRODUCER_BYTES} bytes")
        if (self.kind == "inference") != bool(self.sources):
            raise ValueError("an inference has sources, and an observation has none")
        if len(set(self.sources)) < len(self.sources):
            raise ValueError("a source is repeated")
        return self

    def digest(self) -> str:
        return hashlib.sha256(canonical(self.model_dump(mode="json"))).hexdigest()


class Packet(Frozen):
    id: str
    body: PacketBody


class Evidence(Frozen):
    """The contents of a `--context` file."""

    head: Annotated[str, Storable]
    occasion: Annotated[str, Storable]
    inputs: tuple[Packet, ...] = Field(max_length=MAX_PACKETS)

    @model_validator(mode="after")
    def _packets_hold_together(self) -> Self:
        seen: set[str] = set()
        for number, packet in enumerate(self.inputs, 1):
            if packet.id != packet.body.digest():
                raise ValueError(f"the id of packet {number} is not the hash of its body")
            if packet.id in seen:
                raise ValueError(f"packet {number} is repeated")
            if not seen.issuperset(packet.body.sources):
                raise ValueError(f"packet {number} names a source that does not come before it")
            seen.add(packet.id)
        if len(canonical([packet.model_dump(mode="json") for packet in self.inputs])) > MAX_BYTES:
            raise ValueError(f"the packets are larger than {MAX_BYTES // 1024} KiB")
        return self


def packet(producer: str, content: JsonValue, *, sources: Sequence[Packet] = ()) -> Packet:
    """Make an observation or, given sources, an inference from them."""
    kind = "inference" if sources else "observation"
    fields = {"schema": "cogg:input/v1", "kind": kind, "producer": producer, "content": content}
    try:
        body = PacketBody.model_validate(fields | {"sources": [source.id for source in sources]})
        return Packet(id=body.digest(), body=body)
    except ValueError as error:
        raise _invalid(error) from None


def parse_evidence(raw: object) -> Evidence:
    """Check evidence given as a model, a dict or JSON text, and return a copy that its giver cannot change."""
    try:
        if isinstance(raw, Evidence):
            raw = raw.model_dump(mode="json")
        return Evidence.model_validate(strict_json.loads(raw) if isinstance(raw, str | bytes) else raw)
    except ValueError as error:
        raise _invalid(error) from None


def _invalid(error: ValueError) -> CoggError:
    problem = explain(error) if isinstance(error, ValidationError) else str(error)
    return CoggError(FailureClass.INVALID_REQUEST, "INVALID_EVIDENCE", f"The evidence is invalid: {problem}.")
