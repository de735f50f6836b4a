"""Files and outputs in which a secret is known by its position, and not by a name beside it."""

from collections.abc import Iterable

from jcr_ledger.privacy.lines import Line, content_before, lines_after, lines_before
from jcr_ledger.privacy.spans import GAP, LINE_BREAK, QUOTE, Passage, Span, TextRule, pattern
from jcr_ledger.privacy.values import between, hide, matched, value_at
from jcr_ledger.privacy.words import is_random

_MOST_LINES = 200

_DATA = pattern(rb"""(["']?)(?:data|stringData)\1: ?\{?\Z""")
_ENTRY = pattern(rb"""["']?[\w.-]+["']?: +""")
_OTHER_OBJECT = pattern(rb"""--|["']?(?:kind|apiVersion)["']?:""")
_INLINE_DATA = pattern(rb'"(?:data|stringData)": ?\{([^{}]*)\}')
_INLINE_ENTRY = pattern(rb'": ?"((?:[^"\\\n]|\\[^\n])+)"')


def _find_in_kubernetes_secret(passage: Passage, start: int, end: int) -> list[Span]:
    """Every value under `data` or `stringData`, which `kubectl` prints before `kind` and people write after it."""
    text = passage.text
    before, column = content_before(text, start)
    if before.strip(b"\"'"):
        data = _INLINE_DATA.search(text, max(start - len(before), text.rfind(b"apiVersion", 0, start)), end + 4000)
        data = data or _INLINE_DATA.search(text, max(0, text.rfind(b'"data"', max(0, start - 20_000), start)), start)
        entries = _INLINE_ENTRY.finditer(text, *data.span(1)) if data and b"\n" not in data[0] else ()
        return [span for entry in entries for span in hide(matched(entry, 1))]
    headings = _data_headings(text, lines_before(text, start, _MOST_LINES), column)
    headings += _data_headings(text, lines_after(text, end, _MOST_LINES), column)
    return [span for heading in headings for span in _hide_entries(passage, heading)]


def _data_headings(text: bytes, lines: Iterable[Line], column: int) -> list[Line]:
    headings = []
    for line in lines:
        if line.column < column - 1 or (line.column <= column and _OTHER_OBJECT.match(text, line.start)):
            break
        if line.column <= column + 1 and _DATA.match(text, line.start, line.end):
            headings.append(line)
    return headings


def _hide_entries(passage: Passage, heading: Line) -> list[Span]:
    spans, column = [], None
    for line in lines_after(passage.text, heading.end, _MOST_LINES):
        column = column or line.column
        if line.column <= heading.column:
            break
        # Deeper lines are a file of settings, which the other rules read.
        if line.column <= column and (entry := _ENTRY.match(passage.text, line.start, line.end)):
            value = value_at(passage, entry.end(), is_setting=True)
            spans += hide(value) if len(value.text) > 3 else []
    return spans


_PGPASS = pattern(rb"[\w.*-]+:(?:[0-9]{4,5}|\*):[A-Za-z_*][\w*-]*:[A-Za-z_*][\w.@*-]*:(\S{4,})(?=[\r\n]|\Z)")


def _find_in_pgpass(passage: Passage, start: int, _end: int) -> list[Span]:
    """`host:port:database:user:password`."""
    text = passage.text
    host = text[max(0, start - 100) : start].rsplit(b"\n")[-1].rsplit(b"\t")[-1].rsplit(b" ")[-1]
    return hide(matched(_PGPASS.search(text, start - len(host), start + 400), 1)) if host.count(b":") < 3 else []


_AWS_SECRET = pattern(rb"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{40}(?![A-Za-z0-9+/=])(?:\t([A-Za-z0-9+/=]{100,}))?")


def _find_beside_aws_key(passage: Passage, _start: int, end: int) -> list[Span]:
    """The console's CSV file and `--output text` put the secret after the key's id."""
    found = _AWS_SECRET.search(passage.text, end, end + 4000)
    if not found or found.start() > end + 80 or not is_random(found[0][:40], 40) or found[0].islower():
        return []
    session_token = [Span(*found.span(1), "secret")] if found[1] else []
    return [Span(found.start(), found.start() + 40, "secret"), *session_token]


_HASH = pattern(rb"\$\w{1,8}\$[\w./$=,+-]{20,}")


def _find_password_hash(passage: Passage, start: int, _end: int) -> list[Span]:
    """A line of `.htpasswd` or `/etc/shadow`."""
    return hide(matched(_HASH.match(passage.text, start + 1)))


def _find_literal(passage: Passage, _start: int, end: int) -> list[Span]:
    value = value_at(passage, end)
    return hide(value) if value.is_quoted or is_random(value.text, 20) else []


_JWK_PART = pattern(rb'"(?:d|p|q|dp|dq|qi|k)": ?"([\w-]{20,})"')


def _find_in_json_web_key(passage: Passage, start: int, _end: int) -> list[Span]:
    text = passage.text
    opening = max(text.rfind(b"{", max(0, start - 4000), start), start - 4000, 0)
    closing = text.find(b"}", start, start + 8000)
    return [Span(*part.span(1), "secret") for part in _JWK_PART.finditer(text, opening, max(closing, start))]


def _find_in_putty_key(passage: Passage, _start: int, end: int) -> list[Span]:
    spans = []
    for line in lines_after(passage.text, end, _MOST_LINES):
        if not (value := between(passage.text, line.start, line.end)).text.translate(None, b"+/=").isalnum():
            break
        spans.append(Span(value.start, value.end, "private-key"))
    return spans


_COLON = QUOTE + b"?:" + GAP + QUOTE + b"?"
# Azure lists an account's keys as `keyName`, `permissions` and `value`.
_AZURE_KEY = rb"permissions" + _COLON + rb"(?:FULL|Full)" + QUOTE + rb"?,?" + rb"[^v]{0,48}value"

FILE_RULES = (
    TextRule(rb"kind" + _COLON + rb"Secret\b", _find_in_kubernetes_secret),
    TextRule(rb":(?:[0-9]{4,5}|\*):[A-Za-z_*][\w*-]*:[A-Za-z_*][\w.@*-]*:", _find_in_pgpass),
    TextRule(rb"(?:A[KS]IA[A-Z0-9]{16}|\[aws-key:[0-9a-f]{6}\])(?:[,: \t]|\\+t|%s)" % LINE_BREAK, _find_beside_aws_key),
    TextRule(rb":\$(?:apr1|2[aby]|[156y]|argon2id?)\$", _find_password_hash),
    TextRule(_AZURE_KEY + QUOTE + b"?: ?", _find_literal),
    TextRule(rb"SecureString" + QUOTE + rb",[^V]{0,48}Value" + QUOTE + b": ?", _find_literal),
    TextRule(rb"kty" + QUOTE + rb":", _find_in_json_web_key),
    TextRule(rb"Private-Lines: [0-9]", _find_in_putty_key),
)
