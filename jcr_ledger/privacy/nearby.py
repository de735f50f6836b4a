"""The last resort, for layouts that no rule knows: a plainly generated string a few words after a secret's name."""

from jcr_ledger.privacy.lines import content_before, lines_after
from jcr_ledger.privacy.names import LONG_NAME, Holds, holds, name_around
from jcr_ledger.privacy.spans import LINE_BREAK, QUOTE, Passage, Span, TextRule, any_of, pattern
from jcr_ledger.privacy.values import hide, hide_if_secret, matched, value_at
from jcr_ledger.privacy.words import CHANGES_CASE, is_generated

_REACH = 100
_MOST_ENTRIES = 100
# No part of a path, of an id such as `call_…`, or of a checksum.
_CANDIDATE = pattern(
    rb"(?<![\w/.+@%\\$#-])(?<!h1:)(?![a-z]{2,10}_|sha[0-9])[A-Za-z0-9][\w+/!@#$%^*-]{11,}+={0,2}(?![(\[]|\.\w)"
)
_NO_WORD = pattern(rb"(?=.*[A-Za-z])(?=.*[0-9])|", CHANGES_CASE)
# Another field, statement or sentence, in which the name means nothing.
_OTHER_TOPIC = rb"""[,&] ?["']?(?!value)[\w-]+["']? ?[:=]|;|&&|\. |(?i:\bid|hash|digest|fingerprint)\b"""
_MOVES_ON = pattern(_OTHER_TOPIC)
_MOVES_ON_IN_COMMAND = pattern(_OTHER_TOPIC, rb"|[|<>&]")
_GOES_ON = (b",", b"(", b"=", b"||", b"??", b" or", b"?")
# A line that goes on with the call or the expression above it.
_ARGUMENT = pattern(rb"""(?:default ?= ?)?(["'])[^"']*\1(?! ?[:=])|[^:=]*[(|?]\Z""")
_OPENS_ENTRIES = pattern(rb"""(?<=[sS])["']? ?[:=] ?[{\[]?[ \t\r]*+(?:\n|(?<=[{\[]))""")


def _generated_in(text: bytes, start: int, end: int) -> list[Span]:
    """One that runs past `end` is taken whole."""
    spans = []
    for match in _CANDIDATE.finditer(text, start, end):
        whole = _CANDIDATE.match(text, match.start())
        if whole and is_generated(whole[0]):
            spans += hide(matched(whole))
    return spans


def near_name(passage: Passage, name_start: int, name_end: int) -> list[Span]:
    text = passage.text
    if _OPENS_ENTRIES.match(text, name_end) and (spans := _in_entries(text, name_start, name_end)):
        return spans
    start, lines = name_end, lines_after(text, name_end, 2)
    while True:
        end = text.find(b"\n", start, start + _REACH)
        end = start + _REACH if end < 0 else end
        stop = (_MOVES_ON_IN_COMMAND if passage.is_command else _MOVES_ON).search(text, start, end)
        spans = _generated_in(text, start, stop.start() if stop else end)
        line = None if spans or stop or not text[start:end].rstrip().endswith(_GOES_ON) else next(lines, None)
        if line is None or not _ARGUMENT.match(text, line.start, line.end):
            return spans
        start = line.start


def _in_entries(text: bytes, name_start: int, name_end: int) -> list[Span]:
    """`passwords:`, and a list or a map of them."""
    closing = text.find(b"}", name_end, name_end + 4 * _REACH)
    if closing > 0 and b"\n" not in text[name_end:closing]:
        return _generated_in(text, name_end, closing)
    column, spans = content_before(text, name_start)[1], []
    for line in lines_after(text, name_end, _MOST_ENTRIES):
        if line.column <= column or not (found := _generated_in(text, line.start, line.end)):
            break
        spans += found
    return spans


def _find_near_name(passage: Passage, start: int, _end: int) -> list[Span]:
    name_start, name_end = name_around(passage.text, start)
    is_path = passage.text.startswith((b"/", b"."), name_end) or passage.text.endswith(b"/", 0, name_start)
    is_public = passage.text[max(0, name_start - 7) : name_start].lower() == b"public "
    is_harmless = is_public or holds(passage.text[name_start:name_end]) is Holds.NOTHING
    return [] if is_path or is_harmless else near_name(passage, name_start, name_end)


def _find_after_colon(passage: Passage, _start: int, end: int) -> list[Span]:
    """`Password for the admin user: …`, as a server prints it on its first start, or a label in another language."""
    text = passage.text
    rest = text[end : end + _REACH].partition(b"\n")[0]
    line = None if rest.strip() else next(lines_after(text, end, 2), None)
    start = line.start if line else end + len(rest) - len(rest.lstrip())
    value = value_at(passage, start, is_setting=True)
    return hide_if_secret(value, Holds.PASSWORD) if value.ends_line and _NO_WORD.match(value.text) else []


def _also_escaped(source: str) -> bytes:
    """JSON may spell a letter outside ASCII as its number."""
    return "".join(each if each.isascii() else rf"(?:{each}|\\+u(?i:{ord(each):04x}))" for each in source).encode()


# These name a secret too seldom for the other rules.
_HINT = rb"[Kk]ey(?:s|String| [0-9])?|[Pp][Ww]\b|tokens|[Bb]earer|AUTH"
_IN_OTHER_LANGUAGES = (
    "Passwort|Kennwort|[Cc]ontraseña|[Ss]enha|de passe ?|[Ww]achtwoord|ароль|密码|密钥|パスワード|비밀번호"
)
_SIGNS = rb"(?:[ -/:-@\[\]^_`{|}~\t]|" + QUOTE + rb"|\\+t)+"
# Letters and digits in an order that words seldom have.
_UNLIKE_A_WORD = rb"[A-Za-z0-9]*(?:[0-9][A-Za-z]|[a-z][A-Z][a-z]?[A-Z0-9]|[A-Za-z][0-9])[A-Za-z0-9]{4}"

NEARBY_RULES = (
    TextRule(LONG_NAME + rb"(?:%s[A-Za-z]+){0,4}%s" % (_SIGNS, _SIGNS) + _UNLIKE_A_WORD, _find_near_name),
    TextRule(
        any_of(_HINT) + rb"(?:%s[a-z]+)?%s" % (_SIGNS, _SIGNS) + _UNLIKE_A_WORD,
        _find_near_name,
    ),
    TextRule(rb"[Pp]assword (?:is generated )?for [^:\n\\]*:", _find_after_colon),
    TextRule(_also_escaped(f"(?:{_IN_OTHER_LANGUAGES})(?::|\N{FULLWIDTH COLON})"), _find_after_colon),
    TextRule(rb"(?:keys|tokens):" + LINE_BREAK, _find_near_name),
)
