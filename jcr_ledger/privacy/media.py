"""Images and the like in base64, which cannot be redacted."""

from functools import partial

from jcr_ledger.privacy.spans import QUOTE, Rule, Span, pattern

_BASE64 = pattern(rb"[A-Za-z0-9+/]*+={0,2}")
_HEX = pattern(rb"[0-9a-fA-Fx]*")
_MEDIA_HEAD = 8


def _find_media(data: bytes, _start: int, end: int, least: int, whole_string: bool) -> list[Span]:
    run = _BASE64.match(data, end - _MEDIA_HEAD)
    if not run or len(run[0]) < least or _HEX.fullmatch(run[0]):
        return []
    if whole_string and data[run.end() : run.end() + 1] not in b'\\"\n':
        return []
    return [Span(run.start(), run.end(), "media")]


_HEAD = rb"[A-Za-z0-9+/]{%d}" % _MEDIA_HEAD
MEDIA_RULES = (
    Rule(rb";base64," + _HEAD, partial(_find_media, least=64, whole_string=False)),
    Rule(
        rb'"(?:data|base64|blob|b64_json)' + QUOTE + rb" ?: ?" + QUOTE + _HEAD,
        partial(_find_media, least=64, whole_string=True),
    ),
    Rule(rb'"result" ?: ?"iVBORw0K', partial(_find_media, least=64, whole_string=True)),
)
