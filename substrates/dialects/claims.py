"""Keeps a freely written reply from claiming an effect. It reads the model's words, never the person's."""

import re

from cogg.substrates.dialects import spans

MAX_REPLY = 500
NOTHING_DONE = "Nothing was saved or changed. Tell me what to remember, or what to remind you of and when."

_DONE = (
    "sav|stor|not|record|logg|add|updat|chang|correct|schedul|creat|cancell?|delet|remov|eras|clear|stopp|book|order"
)
_CLAIM = re.compile(
    rf"""
    \b(?:I|we)(?:['’]ll|\ will|\ shall|(?:\ am|['’]m)\ going\ to|\ can\ certainly|\ won['’]t|\ will\ not)
        \ (?:\w+\ ){{0,3}}?
        (?:remind|remember|forget|note|save|store|record|keep\ (?:\w+\ ){{1,4}}?mind|keep\ track|set|schedule|add
        |update|cancel|delete|remove|notify|alert|ping|nudge|wake|call|send|let\ you\ know|tell\ you\ (?:in|at|when))\b
    | \bI(?:['’]ve|\ have)?\ (?:just\ |now\ |already\ |also\ |\w+ly\ )?
        (?:(?:{_DONE})ed|set|sent|forgotten|written|made\ a\ note|got\ (?:it|that)\ down)\b
    | \bI(?:['’]m|\ am)\ (?:\w+\ )?(?:{_DONE}|sett|send|remind)ing\b
    | \b(?:reminder|alarm|timer|note)s?\b.{{0,60}}?\b(?:set|(?:{_DONE})ed)\b
    | \b(?:it|that|this)(?:['’]s|\ is|\ has)(?:\ been|\ now)?\ (?:set|(?:{_DONE})ed)\W*$
    | ^\W*(?:(?:ok|okay|sure|got\ it|duly|all)\W+)*(?:done|set\W*$|(?:{_DONE})ed|reminder\ set|consider\ it)\b
    | \byou(?:['’]ll|\ will)\ (?:be\ (?:reminded|notified)|(?:get|receive)\ an?\ (?:reminder|notification|alert))
    """,
    re.IGNORECASE | re.VERBOSE,
)


def without_claims(reply: str) -> str:
    """The reply, less each sentence that says something was or will be done, and less a sentence that was cut off."""
    sentences = spans.sentences(reply)
    kept = sentences[:-1] if len(reply) >= MAX_REPLY and len(sentences) > 1 else sentences
    kept = [sentence for sentence in kept if not _CLAIM.search(sentence)]
    if any(map(_CLAIM.search, sentences)):
        return " ".join([*kept[:2], NOTHING_DONE])
    return reply if kept == sentences else reply[: reply.rindex(sentences[-1])].rstrip()
