"""The value that follows a secret's name or flag: where it ends, and whether it is a secret."""

import re
from enum import Enum, auto
from typing import NamedTuple

from jcr_ledger.privacy import non_secrets
from jcr_ledger.privacy.names import Holds
from jcr_ledger.privacy.shell_text import SHELL_WORD, reads_as_command
from jcr_ledger.privacy.spans import PLACEHOLDER, Passage, Span, any_of, pattern
from jcr_ledger.privacy.words import has_code_word, is_random, is_wordy, pieces

# A value of any length is judged by this much of it, which keeps the time linear.
_JUDGED = 300


class Place(Enum):
    """Where a value without quotes stands, which says how likely it is to be a literal."""

    # `NAME=value`, `--name value`, an INI file: a word is a literal.
    SHELL = auto()
    # `name: value` on a line of its own: YAML, or a type in code.
    SETTING = auto()
    # Code or prose: a word is a variable, or just a word.
    ELSEWHERE = auto()


class Value(NamedTuple):
    start: int
    end: int
    # Its first bytes.
    text: bytes
    is_quoted: bool = False
    ends_line: bool = False


NO_VALUE = Value(0, 0, b"")


def between(text: bytes, start: int, end: int) -> Value:
    return Value(start, end, text[start : min(end, start + _JUDGED)])


def matched(match: re.Match[bytes] | None, group: int = 0) -> Value:
    return between(match.string, *match.span(group)) if match else NO_VALUE


_QUOTED = pattern(
    rb"(?:[bruf@]|\$(?='))?",
    any_of(
        rb'"""([^\n]+?)"""',
        rb"'''([^\n]+?)'''",
        rb'"((?>[^"\\\n]++|\\[^\n])*+)"',
        # YAML and SQL double a quote, and the shell leaves the string to write one.
        rb"""'((?>'\\''|'"'"'|[^'\\\n]++|\\[^'\n]|\\'(?=[^'\s]*+')|\\|'')*+)'""",
        rb"`([^`\n]*+)`",
    ),
)
_SUBSTITUTION = pattern(rb'(?<! )`|`.* |".*(?:`|\$\()')
_OPEN_QUOTE = pattern(rb"""["'](?=[^\s"'`,;:)\]}]\S)""")
# Between two strings, not inside one.
_BETWEEN_STRINGS = pattern(rb"\s.*|[,;:+&|>.)\]}]+(?:\s.*)?|.* (?:&&|\|\|?|>>?) .*|.*; .*")
_AFTER_QUOTE = pattern(rb"[,;:)\]}>/*.`\\\"']*+(?:\s|\Z|\.[a-z_A-Z]+\()|[,;] ?[\"'A-Za-z]")
_RUN = pattern(rb"[^\x00-\x20]*+")
_LINE_END = pattern(rb"[ \t]*+(?:[\r\n]|\Z)|[ \t]++(?:#|//|; )")
_LATER_WORDS = pattern(rb"(?> {1,2}(?!#|//|; )[^\x00-\x20]{1,80}+){1,24}+")
_NEXT_SETTING = pattern(rb"[;&,](?:amp;)?([A-Za-z][A-Za-z_.-]{2,40}+)(?: [A-Za-z]{2,12})?[=:]")
_SHELL_GOES_ON = pattern(
    rb"(?:[0-9]?>>?|<)(?:&[0-9]|[~$./][a-zA-Z/_][a-z./_-]+|[a-z_-]++[./][a-z./_-]+)?\Z|(?:;|&&|\|\|?)[a-z]{2,12}\Z|</[a-z]+>"
)
_CLOSING = pattern(rb"""((?:.*\[[a-z0-9:-]+\])|.*?[\w=/+])(?>[,;:.)\]}&|\\"'`]|\*\*)*+""")
_PLAIN_TO_LINE_END = pattern(rb"[\w+/=-]++(?=\r?\n)")
_OPEN = pattern(rb"[(\[{][^)\]}]*\Z")
_PLAIN = pattern(rb"[\w+/=.~$%-]+|(?:", PLACEHOLDER, b")+")


def value_at(passage: Passage, at: int, *, is_setting: bool = False, stops: bytes = b"") -> Value:
    """`is_setting` says that the name began its line. `stops` are signs that part settings, as `&` does in a URL."""
    text = passage.text
    quoted = _QUOTED.match(text, at)
    if quoted and (not is_setting or passage.is_command or _AFTER_QUOTE.match(text, quoted.end())):
        value = matched(quoted, quoted.lastindex or 0)._replace(is_quoted=True)
        is_run = passage.is_command and _SUBSTITUTION.match(text, at, quoted.end())
        return NO_VALUE if is_run or _BETWEEN_STRINGS.fullmatch(value.text) else value
    if passage.is_command:
        value = matched(SHELL_WORD.match(text, at))
        ends = [
            each.start() for each in _NEXT_SETTING.finditer(text, at, at + len(value.text)) if _is_setting(each, at)
        ]
        ends += [at + value.text.index(stop) for stop in stops if stop in value.text]
        value = between(text, at, min(ends)) if ends else value
        return value._replace(ends_line=_LINE_END.match(text, value.end) is not None)
    if not quoted and _OPEN_QUOTE.match(text, at) and not is_setting:
        # The text was cut short.
        at += 1
    return _bare(text, at, is_setting, stops)


def _bare(text: bytes, at: int, is_setting: bool, stops: bytes) -> Value:
    if plain := _PLAIN_TO_LINE_END.match(text, at, at + _JUDGED):
        return matched(plain)._replace(ends_line=True)
    run = matched(_RUN.match(text, at, at + _JUDGED)).text
    is_last = _LINE_END.match(text, at + len(run)) is not None
    ends = [len(run), *(run.index(stop) for stop in stops if stop in run)]
    ends += [
        each.start() - at for each in _NEXT_SETTING.finditer(text, at + 1, at + len(run) + 14) if _is_setting(each, at)
    ]
    if (
        not (is_setting and is_last)
        and (shell := _SHELL_GOES_ON.search(run))
        and _PLAIN.fullmatch(run, 0, shell.start())
    ):
        ends.append(shell.start())
    word = run[: min(ends)]
    if len(word) == _JUDGED:
        return between(text, at, matched(_RUN.match(text, at)).end)._replace(ends_line=True)
    # A password with signs in it may as well end in one.
    if (closed := _CLOSING.fullmatch(word)) and (_PLAIN.fullmatch(closed[1]) or not (is_setting and is_last)):
        is_bracketed = word[closed.end(1) : closed.end(1) + 1] in (b")", b"]", b"}") and _OPEN.search(closed[1])
        word = word[: closed.end(1) + bool(is_bracketed)]
    return Value(at, at + len(word), word, ends_line=is_last and word == run)


def _is_setting(match: re.Match[bytes], value_start: int) -> bool:
    """Whether this is the next setting of a query or a connection string, and not more of a password with signs."""
    if not match[0].startswith(b";") and not _PLAIN.fullmatch(match.string, value_start, match.start()):
        return False
    return (len(match[1]) > 4 and is_wordy(match[1])) or match[1].lower() in (
        b"port",
        b"user",
        b"host",
        b"page",
        b"ssl",
    )


def with_later_words(passage: Passage, value: Value) -> Value:
    """A setting's value runs to the end of its line, unless the rest is a command or a remark."""
    later = _LATER_WORDS.match(passage.text, value.end)
    if not later or not value.text or value.is_quoted or passage.is_command or reads_as_command(later[0]):
        return value
    if not _LINE_END.match(passage.text, later.end()) or later[0].lstrip().startswith((b"(", b"-", b"\xe2")):
        return value
    return between(passage.text, value.start, later.end())._replace(ends_line=True)


_TOKEN = pattern(rb"[\w+/=.~:%|-]+")
_WORD_AND_NUMBER = pattern(rb"[A-Za-z][A-Za-z_-]+[!@#$%&*_.-]?[0-9]+[!@#$%&*?]*|[A-Za-z]{4,}[!#$%]+")
_ODD_SIGN = pattern(rb"\w[!#$%^@~]+\w|\A[!#%^~>\])}]")


def is_secret(value: Value, holds: Holds, place: Place = Place.ELSEWHERE) -> bool:
    text = value.text
    if holds is Holds.NOTHING or text.startswith(b"-----BEGIN"):
        return False
    if not value.is_quoted and non_secrets.is_expression(text.split(b" ")[0]):
        return False
    if holds is Holds.MAYBE:
        is_literal = value.is_quoted or place is Place.SHELL
        if not is_literal and non_secrets.is_identifier(text):
            return False
        return is_random(text, 20 if text.isalpha() and (text.isupper() or text.islower()) else 8) and bool(
            _TOKEN.fullmatch(text) or (is_literal and len(text) >= 12 and b"\\" not in text)
        )
    if len(text) < (3 if holds is Holds.PASSWORD else 6):
        return False
    if value.is_quoted:
        is_phrase = b" " in text and place is not Place.SHELL
        return not non_secrets.is_label(text) and (holds is Holds.PASSWORD or not is_phrase)
    if place is Place.SHELL:
        return True
    if place is Place.SETTING:
        return _is_secret_setting(text, holds)
    if non_secrets.is_identifier(text) or len(text) < 6 or not text.isascii():
        return False
    if text.isdigit():
        return holds is Holds.PASSWORD
    return is_random(text, 6) or bool(_WORD_AND_NUMBER.fullmatch(text) or _ODD_SIGN.search(text))


def _is_secret_setting(text: bytes, holds: Holds) -> bool:
    if b" " in text:
        words = text.split()
        is_plain = all(word.isalnum() for word in words) and not any(map(has_code_word, words))
        return is_random(words[0], 8) or (holds is Holds.PASSWORD and is_plain and not non_secrets.is_label(text))
    if not non_secrets.is_identifier(text):
        return len(text) >= 4 and (text.isascii() or not non_secrets.is_label(text))
    is_one_word = len(pieces(text.rstrip(b"0123456789"))) == 1
    if text == b"secret" or (is_one_word and text[-1:].isdigit() and text.islower()):
        return True
    return len(text) >= 5 and not has_code_word(text) and (holds is Holds.PASSWORD or text.islower() or len(text) > 15)


_PLACEHOLDER = pattern(PLACEHOLDER)
_PLACEHOLDERS = pattern(b"(?>%s)++" % PLACEHOLDER)


def hide(value: Value) -> list[Span]:
    """The value as a secret, unless it only stands for one."""
    if not value.text or _PLACEHOLDER.search(value.text + b"]"):
        return _hide_rest(value)
    return [] if non_secrets.is_substitute(value.text) else [Span(value.start, value.end, "secret")]


def _hide_rest(value: Value) -> list[Span]:
    """Older rules took some values for shorter than they were, and left the rest after the placeholder."""
    hidden = _PLACEHOLDERS.match(value.text) if value.ends_line and value.text.startswith(b"[secret:") else None
    rest = value.text[hidden.end() :] if hidden else b""
    if not hidden or not pieces(rest) or _PLACEHOLDER.search(rest):
        return []
    return [Span(value.start + hidden.end(), value.end, "secret")]


def hide_if_secret(value: Value, holds: Holds, place: Place = Place.ELSEWHERE) -> list[Span]:
    return hide(value) if value.text and is_secret(value, holds, place) else []
