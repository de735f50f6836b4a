"""Credentials in URLs and HTTP headers."""

from functools import partial

from jcr_ledger.privacy.clues import USER_IN_URL
from jcr_ledger.privacy.non_secrets import is_expression, is_identifier
from jcr_ledger.privacy.spans import GAP, QUOTE, Rule, Span, any_of, pattern
from jcr_ledger.privacy.values import hide, matched
from jcr_ledger.privacy.words import is_random

# A password with an `@` runs to the last one before the path. One with a `/` runs to the first.
_PASSWORD = any_of(rb"""[^\s"\\/]{1,512}""", rb"""(?:[^\s"'\\@]|\\+/){1,200}""")
_URL_PASSWORD = pattern(rb"""[^\s:/"'\\]{0,200}:(?![0-9]+\\*[/?])(""", _PASSWORD, rb")@(?=[\w\[$<{-])")
_URL_TOKEN = pattern(rb"([A-Za-z0-9_-]{20,200})@")
_SIGNATURE = pattern(rb"[\w%+/=~-]++(?!\()")
_SLASHES = pattern(rb":\\*/\\*/")
_GO_PASSWORD = pattern(rb"""\w:([^\s:"'\\]{3,200})\Z""")


def _find_in_url(data: bytes, start: int, _end: int) -> list[Span]:
    user = matched(_SLASHES.match(data, start)).end
    return hide(matched(_URL_PASSWORD.match(data, user) or _URL_TOKEN.match(data, user), 1))


def _find_in_go_dsn(data: bytes, start: int, _end: int) -> list[Span]:
    return hide(matched(_GO_PASSWORD.search(data, max(0, start - 200), start), 1))


def _find_signature(data: bytes, _start: int, end: int, least: int = 24) -> list[Span]:
    value = matched(_SIGNATURE.match(data, end))
    return hide(value) if is_random(value.text, least) else []


_AUTHORIZATION = rb"(?i:authorization)" + QUOTE + rb"?\]? ?[:=,]"
_HEADER = pattern(_AUTHORIZATION, GAP, QUOTE, rb"?(?:(?P<scheme>[A-Za-z][\w-]{2,19}) +)?")
_CREDENTIAL = pattern(rb"(?>[A-Za-z0-9._~+/=-]|:(?!\w*:)|(?<=[0-9])\|(?=\w{30})|\\+/){6,}+(?![(\[{])")
_KNOWN_SCHEME = pattern(rb"(?i:bearer|basic|token|bot|apikey|api-key|key|negotiate|ntlm)")
_WORD_OR_NAME = pattern(rb"[A-Za-z][a-z]{0,14}\.?|[A-Z_]+|[a-z]+(?:[A-Z_.][a-z]+)+")


def _find_authorization(data: bytes, start: int, end: int) -> list[Span]:
    header = _HEADER.match(data, start)
    if not header:
        return []
    value = matched(_CREDENTIAL.match(data, header.end()))
    if header["scheme"] and _KNOWN_SCHEME.fullmatch(header["scheme"]):
        return [] if _WORD_OR_NAME.fullmatch(value.text) and not is_random(value.text, 12) else hide(value)
    is_code = is_identifier(value.text) or is_expression(value.text) or data.endswith(b",", 0, end)
    return hide(value) if is_random(value.text, 12) and not is_code else []


def _find_bearer(data: bytes, _start: int, end: int) -> list[Span]:
    value = matched(_CREDENTIAL.match(data, end))
    return hide(value) if is_random(value.text, 16) else []


_COOKIE = pattern(rb"""[\w.-]{1,80}=([^\s;"'\\<>|&`)]{0,4096})(; ?)?""")
_MOST_COOKIES = 50


def _find_cookies(data: bytes, _start: int, end: int) -> list[Span]:
    spans = []
    for _ in range(_MOST_COOKIES):
        if not (cookie := _COOKIE.match(data, end)):
            break
        value = matched(cookie, 1)
        if is_random(value.text, 8):
            spans += hide(value)
        if not cookie[2]:
            break
        end = cookie.end()
    return spans


WEB_RULES = (
    Rule(USER_IN_URL, _find_in_url),
    Rule(rb"@tcp\(", _find_in_go_dsn),
    Rule(rb"(?:[?&]sig|[?&-]Signature)=", _find_signature),
    Rule(rb"[?&]key=", partial(_find_signature, least=16)),
    Rule(_AUTHORIZATION, _find_authorization),
    Rule(rb"Bearer ", _find_bearer),
    Rule(rb"[Cc]ookie" + QUOTE + rb"?: ?" + QUOTE + rb"?", _find_cookies),
)
