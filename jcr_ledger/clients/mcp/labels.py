"""Lines on which a logger wrote a label before the message, as in `Input: {…}`."""

import re

from jcr_ledger.clients.records import Json, Parsed, parse_line

# Keys that this adds to a message. No JSON-RPC message has them.
SIDE, RECOVERED = "side in the label", "recovered from damage"

_LABEL = re.compile(rb'(?!\s*\[?\s*\{)[^{}"\0]{1,300}?(?=\[?\s*\{\s*")')
# A label that has words for neither side, or for both, is no guide to who sent the message.
_SIDES = {
    "in": re.compile(rb"\b(?:in|input|incoming|stdin|recv|received?)\b|\A\W*?<[<-]", re.IGNORECASE),
    "out": re.compile(rb"\b(?:out|output|outgoing|stdout|send|sending|sent)\b|\A\W*?[>-]>", re.IGNORECASE),
}


def parse_labelled(line: bytes) -> Parsed:
    if not (label := _LABEL.match(line)):
        return parse_line(line)
    rest = line[label.end() :]
    messages, damage = parse_line(rest)
    if not any("jsonrpc" in message for message in messages):
        return parse_line(line)
    sides = [side for side, words in _SIDES.items() if words.search(label[0])]
    plainly = parse_line(line).records if damage or rest.startswith(b"[") else messages
    added = {SIDE: sides[0]} if len(sides) == 1 else {}
    return Parsed([each | added | ({} if each in plainly else {RECOVERED: True}) for each in messages], damage)


def as_logged(record: Json) -> Json:
    return {key: value for key, value in record.items() if key not in (SIDE, RECOVERED)}
