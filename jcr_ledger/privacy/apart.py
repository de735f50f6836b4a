"""A value that stands apart from its secret's name: on a later line, in a list, in a `value` field or in a call."""

from jcr_ledger.privacy.lines import Line, content_before, lines_after, lines_before
from jcr_ledger.privacy.names import Holds
from jcr_ledger.privacy.spans import LINE_BREAK, QUOTE, Passage, Span, any_of, pattern
from jcr_ledger.privacy.values import Place, Value, between, hide_if_secret, matched, value_at
from jcr_ledger.privacy.words import is_random

# What follows a name in each of the forms of `beside_name`.
TRIGGER = any_of(
    QUOTE + rb"(?:[,)\]]| \{| --?[a-z]| +[vV]alue| " + QUOTE + b")",
    QUOTE + rb"?`?(?:\*\*)? *" + any_of(LINE_BREAK, rb"\z", rb"(?:\\+r)?" + QUOTE + b"[,}]"),
    rb"</|,[A-Za-z]*Value=|" + QUOTE + rb"?>|\( ?" + QUOTE,
    rb", value:| string = |[`*]* *\||,[\w,]*" + LINE_BREAK,
    rb" (?:\|\||\?\?|or|===?|!==?) " + QUOTE,
    rb" (?:--?[a-z]+[ =])",
    # After spaces or a word or two, something that is no word.
    rb"`?(?:\*\*)?(?: +|\t|\\+t)(?:(?:is|was|to|now|set|be):? ){0,3}(?:[`*]|"
    + QUOTE
    + rb"|[A-Za-z]*[0-9]|[A-Z]*[a-z]+[A-Z])",
)

_MOST_ITEMS = 200
_DOTTED = b"abcdefghijklmnopqrstuvwxyz:."
_FIELD_NAME = (
    rb"""["']?(?:[Vv]alue|VALUE|ParameterValue|[Dd]efault(?:Value|_value)?|SecretString|secret_(?:string|data))["']?"""
)
_VALUE_FIELD = pattern(
    any_of(
        rb"(?<![\w.-])" + _FIELD_NAME + rb" *+(?::|=>?) *+",
        rb"(?P<element><(?:value|string)>)",
        rb"(?P<flag>(?<= )(?:--value|--body|-b|--secret-string)[ =])",
    )
)
_NAME_FIELD = pattern(
    any_of(
        rb"""(?i:name|key|id|variable)["']? *+(?::|=>?|>) *+""",
        rb"\b(?:variable|output) ",
        rb"(?:--name|-n|--secret-id|secret set|variable set)[ =]",
    ),
    rb"""["']?[\w./-]*\Z""",
)
_ENDS_RECORD = pattern(rb"""[{}]|(?<![\w/-])["']?(?i:name|key|parameterkey)["']? *[:=>]|valueFrom|[;&|]""")
_IN_ELEMENT = pattern(rb"(?:<!\[CDATA\[)?((?>[^\s<\]]|\](?!\]>)|<(?!/\w))++)(?:\]\]>)?</")


def beside_name(passage: Passage, name_start: int, name_end: int, holds: Holds) -> list[Span]:
    """For a name that no `=` or `:` follows."""
    text = passage.text
    before, column = content_before(text, name_start)
    if text.startswith(b">", name_end) and before.rstrip(_DOTTED).endswith(b"<"):
        return _in_element(passage, name_end + 1, holds)
    if text.startswith(b'">', name_end) and before.endswith(b'name="'):
        return _in_element(passage, name_end + 2, holds)
    if _NAME_FIELD.search(before, max(0, len(before) - 100)):
        spans = _in_value_field(passage, name_end, column, holds) or _in_field_above(passage, name_start, column, holds)
        if spans:
            return spans
    name = text[name_start:name_end]
    return _in_call(passage, before.rstrip(_DOTTED), name, name_end, holds) or _after_spaces(
        passage, before, name, name_end, holds
    )


def _in_element(passage: Passage, at: int, holds: Holds) -> list[Span]:
    if _ALONE.match(passage.text, at):
        return _on_next_line(passage, at, holds)
    return hide_if_secret(matched(_IN_ELEMENT.match(passage.text, at, at + 4096), 1)._replace(is_quoted=True), holds)


def _in_value_field(passage: Passage, at: int, column: int, holds: Holds) -> list[Span]:
    """`name: DB_PASSWORD`, and `value: …` further on in the same record."""
    text = passage.text
    at += 3 * text.startswith(b'" {', at)
    line_end = text.find(b"\n", at, at + 300)
    for line in (Line(at, at + 300 if line_end < 0 else line_end, column, False), *lines_after(text, at, 8)):
        field = _VALUE_FIELD.search(text, line.start, line.end)
        is_next_record = line.column < column or (line.is_item and line.column == column and column > 1)
        if is_next_record or _ENDS_RECORD.search(text, line.start, field.start() if field else line.end):
            break
        if field and field["element"]:
            return _in_element(passage, field.end(), holds)
        if field:
            return _field_value(passage, field.start(), field.end(), holds, is_first=field.start() == line.start)
    return []


def _in_field_above(passage: Passage, at: int, column: int, holds: Holds) -> list[Span]:
    """`- value: …` before `name: DB_PASSWORD`, in one item of a list."""
    for line in lines_before(passage.text, at, 1):
        field = _VALUE_FIELD.match(passage.text, line.start, line.end)
        if field and line.is_item and line.column == column:
            return _field_value(passage, line.start, field.end(), holds, is_first=True)
    return []


def _field_value(passage: Passage, start: int, at: int, holds: Holds, *, is_first: bool) -> list[Span]:
    if (spans := below_name(passage, start, at, holds)) is not None:
        return spans
    value = value_at(passage, at, is_setting=is_first)
    if passage.text.startswith(b'"', start) and not value.is_quoted:
        return []
    is_literal = (value.ends_line and passage.text[start:at].rstrip().endswith(b":")) or passage.text[start] == ord("-")
    return hide_if_secret(value, holds, Place.SHELL if is_literal else Place.ELSEWHERE)


_SETS_OR_GETS = pattern(
    rb"(?i:env\w*|environ\.\w+|env\.\w+|define|config\w*|setdefault|\w*(?:property|ordefault|header)|\.(?:get|set|put)\w*)",
    rb"""\( ?["']\Z""",
)
_SECOND_ARGUMENT = pattern(rb"""["'], ?(?:default ?[=:] ?)?(?=b?["'])""")
_ARGUMENT_BELOW = pattern(rb"""["'],\r?\n""")
_FALLBACK = pattern(
    any_of(
        rb"""["']?[)\]]? (?:\|\||\?\?|\?:|or|\{) """,
        rb"""["']\)\.(?:unwrap_or|orElse|getOrElse)\(|["']\)\.unwrap_or_else\(\|_\| """,
    ),
    rb"""(?=["'])""",
)
_ONLY_ARGUMENT = pattern(rb"""(?:\(| [=!]==? )(?=["'])""")
_ENDS_KEY = pattern(rb"""["']\s*:""")


def _in_call(passage: Passage, before: bytes, name: bytes, at: int, holds: Holds) -> list[Span]:
    """`getenv("NAME", "…")`, `env.NAME || "…"` and `setPassword("…")`."""
    text = passage.text
    if lead := _FALLBACK.match(text, at):
        return hide_if_secret(value_at(passage, lead.end()), holds)
    if before in (b'"', b"'") and _ARGUMENT_BELOW.match(text, at):
        # A formatter has given each argument a line.
        calls = (text[line.start : line.end] + before for line in lines_before(text, at, 1))
        return _on_next_line(passage, at, holds) if any(map(_SETS_OR_GETS.search, calls)) else []
    if lead := _SECOND_ARGUMENT.match(text, at):
        value = value_at(passage, lead.end())
        if _ENDS_KEY.match(text, value.end) or not before.endswith((b'("', b"('", b'( "', b"( '", b'["', b"['", b'{"')):
            return []
        return hide_if_secret(value, holds if _SETS_OR_GETS.search(before) else Holds.MAYBE)
    if lead := _ONLY_ARGUMENT.match(text, at):
        if lead[0] != b"(":
            return hide_if_secret(value_at(passage, lead.end()), Holds.MAYBE)
        return (
            hide_if_secret(value_at(passage, lead.end()), holds) if name.lower().startswith((b"set", b"with")) else []
        )
    return []


_SPACES = pattern(rb"""["'`]?(?:\*\*)?(?:[ \t]++(?:\| ++)?|\|)(?P<words>(?:(?:is|was|to|now|set|be):? ){0,3})\*{0,2}""")
_SETS_VARIABLE = pattern(
    rb"(?:\b(?:ENV|ARG|define|setx|setenv|SetEnv|set -[a-zU]+)) \Z|(?:config|configure|secrets) set \S*\Z"
)
_ALONE = pattern(rb"""["'`]?(?:\*\*)?[ \t\r]*\n""")


def _after_spaces(passage: Passage, before: bytes, name: bytes, at: int, holds: Holds) -> list[Span]:
    """A table's row, a sentence, `ENV NAME …`, or a label above its value."""
    if _ALONE.match(passage.text, at):
        is_label = len(before.split()) < 3 and b"=" not in before and b":" not in before
        return _on_next_line(passage, at, min(holds, Holds.MAYBE)) if is_label else []
    if not (spaces := _SPACES.match(passage.text, at)) or name.startswith(b"-"):
        return []
    is_row = not before.strip(b"|*` ") and not spaces["words"]
    value = value_at(passage, spaces.end(), is_setting=is_row)
    if _SETS_VARIABLE.search(before):
        return hide_if_secret(value, holds, Place.ELSEWHERE if before.endswith(b"define ") else Place.SHELL)
    if holds is Holds.PASSWORD and value.is_quoted and spaces["words"] and passage.text[spaces.end()] != ord("`"):
        return hide_if_secret(value, holds)
    is_said = holds is Holds.PASSWORD and (is_row or name.lower() == b"password")
    is_said = is_said or (holds > Holds.MAYBE and bool(spaces["words"]))
    if len(value.text) < (6 if is_said else 16) or _REFERENCE.search(value.text) or not _MIXED.match(value.text):
        return []
    return hide_if_secret(value._replace(is_quoted=False), holds)


# In a sentence a secret is known by its digits or its changes of case, and a file or a version is none.
_MIXED = pattern(rb"(?=.*[A-Za-z])(?=.*[0-9])|(?:.*?[a-z][A-Z]){3}")
_REFERENCE = pattern(
    rb"\A(?:[\w./-]+\.[a-z]{1,4}(?::[0-9:-]+)?|[0-9]+-?[a-z]+|[A-Z]+-?[0-9]+|[0-9T:.Z+-]+)\Z",
    rb"|\A[a-z]+(?:256|512|64)\Z| |\A--|\w\(",
)

_BLOCK = pattern(rb"""(?:[|>][+-]?|"{3}|'{3}|<<[-~]?["']?[A-Z]+["']?)[ \t\r]*\n""")
_WRAPPED = pattern(rb"[(\\]?[ \t\r]*\n")
_OBJECT = pattern(rb'\{(?:\s|"[\w-]+":)')
_LIST = pattern(
    rb"(?:\[\]string\{|[\[({])(?= ?(?:\"[^\"\n]*\"|'[^'\n]*')(?:, |,?[\"'\s]|[\])}][,;)\]}]*(?:\s|\Z))|[ \t\r]*\n)"
)
_NEXT_ITEM = pattern(rb"""["'`]?[ \t]*+(?:[,+.][ \t]*+)?\\?""")
_KEY_LINE = pattern(rb"""["']?[\w. -]+["']?(?::(?: |\Z)| ?= |=[^=])""")
_FENCE = pattern(rb"```[a-z]*\Z")


def below_name(passage: Passage, name_start: int, at: int, holds: Holds) -> list[Span] | None:
    """For a name and its operator, which ends at `at`. None if a plain value follows on the same line."""
    text = passage.text
    if _BLOCK.match(text, at) and not (passage.is_command and text[at] in b"|>"):
        return _in_block(passage, name_start, at, holds)
    if _OBJECT.match(text, at):
        return _in_value_field(passage, at + 1, 0, min(holds, Holds.MAYBE))
    if opening := _LIST.match(text, at):
        return _in_list(passage, opening.end(), holds if text[at] == ord("(") else min(holds, Holds.MAYBE))
    if not _WRAPPED.match(text, at):
        return None
    if passage.is_command:
        return []
    column = content_before(text, name_start)[1]
    lines = list(lines_after(text, at, 3))
    if lines and _KEY_LINE.match(text, lines[0].start, lines[0].end):
        # A parameter of a template, with its type and default below it.
        is_inside = lines[0].column > column and text.endswith((b":", b": "), max(0, at - 2), at)
        return _in_value_field(passage, at, lines[0].column, holds) if is_inside else []
    if lines and lines[0].is_item and lines[0].column > 1:
        return _in_items(passage, at, holds)
    is_wrapped = bool(lines) and lines[0].column > column + 1
    return _on_next_line(passage, at, holds if is_wrapped else min(holds, Holds.MAYBE))


def _on_next_line(passage: Passage, at: int, holds: Holds) -> list[Span]:
    text = passage.text
    line = next((each for each in lines_after(text, at, 4) if not _FENCE.match(text, each.start, each.end)), None)
    if line is None or passage.is_command or _KEY_LINE.match(text, line.start, line.end):
        return []
    value = value_at(passage, line.start, is_setting=True)
    if (
        line.end - value.end > 3
        or (holds is Holds.MAYBE and not _MIXED.match(value.text))
        or _REFERENCE.search(value.text)
    ):
        return continued(passage, value, holds, with_first=True)
    return hide_if_secret(value, holds) + continued(passage, value, holds)


def _in_block(passage: Passage, name_start: int, at: int, holds: Holds) -> list[Span]:
    """YAML's `|` and `>`, a here-document, or a string in triple quotes. A line with spaces is a script or prose."""
    text, spans = passage.text, []
    least = content_before(text, name_start)[1] + 1 if text[at] in b"|>" else 0
    for line in lines_after(text, at, _MOST_ITEMS):
        value = between(text, line.start, line.end)
        if line.column < least or b" " in value.text or value.text.startswith((b'"""', b"'''", b"----", b"EO")):
            break
        if not (found := hide_if_secret(value._replace(is_quoted=True), holds)):
            break
        spans += found
    return spans


def _in_items(passage: Passage, at: int, holds: Holds) -> list[Span]:
    """A list in YAML or Markdown. Under `secrets:` its items are often names, so only those unlike a name go."""
    spans = []
    for line in lines_after(passage.text, at, _MOST_ITEMS):
        value = value_at(passage, line.start, is_setting=True)
        if (
            not line.is_item
            or line.end - value.end > 1
            or not (found := hide_if_secret(value._replace(is_quoted=False), holds))
        ):
            break
        spans += found
    return spans


def _in_list(passage: Passage, at: int, holds: Holds) -> list[Span]:
    """The literals from `at` on: the items of a list, or the parts of one string."""
    text = passage.text
    spans: list[Span] = []
    for _ in range(_MOST_ITEMS):
        at = matched(_NEXT_ITEM.match(text, at)).end if spans else at + text.startswith(b" ", at)
        if text[at : at + 1] in (b"\r", b"\n") and (line := next(lines_after(text, at, 2), None)):
            at = line.start + 2 * text.startswith(b"+ ", line.start)
        value = value_at(passage, at) if text[at : at + 1] in (b'"', b"'") else None
        if not value or not value.is_quoted or _ENDS_KEY.match(text, value.end):
            break
        if not (found := hide_if_secret(value, holds)):
            break
        spans += found
        at = value.end
    return spans


_GOES_ON = pattern(rb"""["'](?: ?[+.] ?(?=["'])|(?: ?[+.\\])?[ \t\r]*\n)""")


def continued(passage: Passage, first: Value, holds: Holds, *, with_first: bool = False) -> list[Span]:
    """The later parts of a long literal that is written in pieces."""
    if not first.is_quoted or not _GOES_ON.match(passage.text, first.end) or not is_random(first.text, 8):
        return []
    parts = _in_list(passage, first.start - 1, Holds.MAYBE)
    return parts if with_first else parts[1:]
