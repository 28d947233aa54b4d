"""How a council's minutes read to people."""

from pydantic import JsonValue

from cogg.cli.output import Span, brief, columns, line
from cogg.flows.council.minutes import Minutes, Part, Voice


def minutes(deliberation: JsonValue) -> None:
    it = Minutes.model_validate(deliberation)
    for number, each in enumerate(it.rounds, 1):
        camps = " against ".join(" + ".join(camp) for camp in each.camps)
        line()
        line((f"Council, round {number}", "bold"), f": {camps}" if len(each.camps) > 1 else ": no disagreement")
        columns(map(_voice, each.voices))
    line()
    line((f"Candidates ({it.selection})", "bold"))
    columns(
        (
            ("chosen", "green") if place == it.chosen else "",
            ", ".join(each.members) or "nobody",
            f"{len(each.sources)} source{'s' * (len(each.sources) != 1)}",
            f"{each.proposal.kind} {brief(each.proposal.text)}",
        )
        for place, each in enumerate(it.candidates)
    )
    if it.renderer:
        line()
        line(("Wording", "bold"))
        columns([_voice(it.renderer)])


def _voice(voice: Voice) -> tuple[Span, ...]:
    said = voice.packet.body.content if voice.packet else None
    if isinstance(said, dict):
        what = " ".join(str(said[key]) for key in ("reason", "detail") if key in said)
        what = what or f"{said['kind']} {said.get('text', '')}"
    else:
        what = f"{voice.failure} ({voice.code})" if voice.failure else ""
    return voice.member, (voice.role, "dim"), (voice.part, "" if voice.part is Part.PROPOSED else "red"), brief(what)
