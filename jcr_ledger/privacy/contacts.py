"""E-mail addresses and phone numbers."""

from jcr_ledger.privacy.spans import (
    ALPHANUMERIC,
    QUOTE,
    Rule,
    Span,
    any_of,
    backslashes_before,
    pattern,
    starts_word,
    unescaped,
    word_start,
)

_LOCAL_LETTERS = ALPHANUMERIC + b"._%+-"
_ACCENT = pattern(rb"(?:[\xc3-\xc5][\x80-\xbf]|\\u0(?:0[c-fC-F]|1[0-7])[0-9a-fA-F])\Z")
_DOMAIN = pattern(rb"(?:@|%40)(?:[A-Za-z0-9-]{1,63}\.){1,8}([A-Za-z]{2,24})(?![\w(-])")
# `icon@2x.png` and `user@.service` are file names.
_FILE_ENDING = pattern(rb"png|jpe?g|gif|svg|webp|js|mjs|jsx|tsx?|json|css|html|ya?ml|txt|go|rb|service|patch|tgz|zip")
_LONGEST_LOCAL = 80
# Senders that take no mail, and the domains that RFC 2606 keeps for examples.
_NOBODYS = pattern(
    rb"(?:no|do-?not)[_-]?reply@.*|.*[@.]example\.(?:com|org|net)|.*\.(?:example|test|invalid|localhost)",
)
# What stands before the `me@host` of a login, and of a copy's `me@host:path`.
_BEFORE_LOGIN = pattern(
    rb"(?:\b|\\n)(?:ssh|sftp|mosh|ssh-copy-id)(?: -[\w=-]++(?: [^\s;|&-][^\s;|&]*+)?)* (?:\\?[\"'])?\Z"
)
_BEFORE_COPY = pattern(rb"(?:\b|\\n)(?:scp|rsync) (?>[^\n;|&\\]|\\[^n])*+\Z")


def _find_email(data: bytes, at: int, _end: int) -> list[Span]:
    domain = _DOMAIN.match(data, at)
    if not domain or _FILE_ENDING.fullmatch(domain[1]):
        return []
    local = data[_local_start(data, at) : at].lstrip(b".%+-")
    start = at - len(local)
    if local in (b"", b"git") or data.endswith(b"://", 0, start):
        return []
    before = _BEFORE_COPY if data.startswith(b":", domain.end()) else _BEFORE_LOGIN
    if before.search(data, max(0, start - 300), start):
        # This is no mailbox. The host stays, so that a policy can check it.
        return [Span(start, at, "user")]
    address = unescaped(data[start : domain.end()]).replace(b"%40", b"@").lower()
    return [] if _NOBODYS.fullmatch(address) else [Span(start, domain.end(), "email", address)]


def _local_start(data: bytes, at: int) -> int:
    start = word_start(data, at, _LOCAL_LETTERS, _LONGEST_LOCAL)
    while at - start < _LONGEST_LOCAL and (accent := _ACCENT.search(data, max(0, start - 6), start)):
        start = accent.start() - backslashes_before(data, accent.start())
        start = word_start(data, start, _LOCAL_LETTERS, _LONGEST_LOCAL)
    return start


_INTERNATIONAL = pattern(rb"\+[1-9][0-9]{0,14}(?:[ .-]?\([0-9]{1,4}\)[0-9]{0,8})?(?:[ .-][0-9]{1,10}){0,6}")
_NORTH_AMERICAN = pattern(rb"\([2-9][0-9]{2}\) ?[0-9]{3}[ .-][0-9]{4}|[2-9][0-9]{2}([.-])[0-9]{3}\1[0-9]{4}")
_ANY_NUMBER = pattern(rb"\+?\(?[0-9]{1,15}(?:(?:\) ?| \(|[ .-])[0-9]{1,10}){0,6}")
_GOES_ON = pattern(rb"[\w:%/]|[.,-][0-9A-Za-z]")
# A diff's added line can start with a date, a decimal, an address or a row of numbers.
_OTHER_NUMBER = pattern(rb"\+(?:[0-9]{4}[ .-].*|[0-9]+\.[0-9]+|(?:[0-9]{1,3}\.){3}[0-9]{1,3}|(?:[0-9]+ )+[0-9])")
_DATE = pattern(rb"[0-9]{4}-[0-9]{2}-[0-9]{2}")


def _digits(number: bytes) -> bytes:
    return number.translate(None, b"+() .-")


def _phone(start: int, end: int, number: bytes) -> list[Span]:
    """The last ten digits give a number one placeholder, with or without its country."""
    return [Span(start, end, "phone", _digits(number)[-10:])]


def _find_international(data: bytes, start: int, _end: int) -> list[Span]:
    match = _INTERNATIONAL.match(data, start)
    if not match or not starts_word(data, start) or _GOES_ON.match(data, match.end()):
        return []
    number, length = match[0], len(_digits(match[0]))
    # With no spacing, ten digits are more often a Unix time.
    least = 11 if number[1:].isdigit() else 10
    fits = length == 11 if number.startswith(b"+1") else least <= length <= 15
    return _phone(start, match.end(), number) if fits and not _OTHER_NUMBER.fullmatch(number) else []


def _find_north_american(data: bytes, start: int, _end: int) -> list[Span]:
    match = _NORTH_AMERICAN.match(data, start)
    if data.endswith(b"1-", 0, start):
        start -= 2
    if not match or not starts_word(data, start) or _GOES_ON.match(data, match.end()):
        return []
    is_inside_name = data.endswith((b"-", b".", b"/", b"_"), 0, start)
    return [] if is_inside_name else _phone(start, match.end(), match[0])


def _find_labelled(data: bytes, start: int, end: int) -> list[Span]:
    """A national number has no shape of its own, so it is known by a label such as `phone:`."""
    match = _ANY_NUMBER.match(data, end - 1)
    if not match or _GOES_ON.match(data, match.end()) or _DATE.match(match[0]):
        return []
    label = data[start : end - 1]
    is_json_number = b'"' in label and not label.endswith((b'"', b"'"))
    if is_json_number or not 7 <= len(_digits(match[0])) <= 15:
        return []
    return _phone(*match.span(), match[0])


_PHONE_LABEL = any_of(rb"(?i:phone(?:[ _-]?number)?|mobile)", rb"[Tt]el\.?", rb"[Ff]ax")

CONTACT_RULES = (
    Rule(rb"(?:@|%40)[A-Za-z0-9-]+(?:\.[0-9-][A-Za-z0-9-]*)*\.[A-Za-z]{2}", _find_email),
    Rule(rb"\+[1-9][0-9 ().-]{8}", _find_international),
    Rule(rb"\([2-9][0-9]{2}\) ?[0-9]{3}|[2-9][0-9]{2}[.-][0-9]{3}[.-][0-9]{4}", _find_north_american),
    Rule(_PHONE_LABEL + QUOTE + b"? ?[:=] ?" + QUOTE + b"?[+(0-9]", _find_labelled),
)
