"""A value that follows a secret's name: JSON fields, `.env` lines, YAML, query strings, labels and literals in code.

The hard part is leaving code alone. `password = request.form["password"]` and `token: str` name secrets without
holding one, so a value is judged by its form, by its place, and by how sure the name is.
"""

from jcr_ledger.privacy import apart
from jcr_ledger.privacy.lines import content_before, lines_before
from jcr_ledger.privacy.names import LONG_NAME, NAME, Holds, holds, name_around
from jcr_ledger.privacy.nearby import near_name
from jcr_ledger.privacy.shell_text import starts_with_program
from jcr_ledger.privacy.spans import GAP, QUOTE, Passage, Span, TextRule, any_of, pattern
from jcr_ledger.privacy.tables import in_column
from jcr_ledger.privacy.values import Place, Value, hide, hide_if_secret, matched, value_at, with_later_words
from jcr_ledger.privacy.words import is_random, is_sentence, pieces

# `NAME=`, `"name": `, `name := `, `'name' => `, `${NAME:-`, `**Name:** ` and `Name [None]: `.
_OPERATOR = pattern(
    rb"""(?P<closing>["'`]?\]?(?:\*\*?(?=:)|__?)?)(?: \[[\w*]{0,20}\]| \([\w ]{1,20}\)| string(?= = ))?""",
    rb"(?P<operator>[ \t]*+(?::[=-](?!-)|=>|[?+]?=(?![=~] )(?!==)|<-(?= )|:(?!:\w|//|\?)|\xef\xbc\x9a))",
    rb"(?:\*\*(?= )|</(?:b|strong)>)?(?P<gap>[ \t]*+)",
)
# What may stand between the operator and a literal: a type, a call that wraps it, or a lookup that falls back on it.
_LEADS_TO_LITERAL = pattern(
    any_of(
        rb"""(?!')[&\w.\[\]<>|' ]{1,40}? ?= ?(?:\w+\((?:default=)?)?""",
        rb"""(?:new )?(?:Secret\w*|Some|String(?:::from)?|\[\]byte|Buffer\.from|bytes|str)\(""",
        rb"ConvertTo-SecureString |sensitive\(",
        rb"""[\w.]{1,40}\((?:[^()\n]{0,80}, ?)?(?:default(?:_?[vV]alue)?|fallback) ?[=:] ?""",
        rb"""(?<=auth=)\((?:"[^"\n]*"|'[^'\n]*'|[\w.]+), ?""",
        rb"""[\w.?]{1,60}(?:\([^()\n]{0,80}\)|\[[^\]\n]{0,80}\])? (?:\|\||\?\?|\?:|or) """,
    ),
    rb"""(?=[bru]?["'])""",
)
_DECLARED = pattern(rb"(?:export |set |ENV |ARG |declare -x |readonly |Environment=|[\w.-]*\.|//\S*:|[A-Za-z]+ ){0,3}")
_SECTION = pattern(rb"""\[[A-Za-z][\w ."-]*\]\Z""")
# The replacement in sed's `s/old/new/`.
_SUBSTITUTION = pattern(rb"\As([/|#])[^\n]+\1\Z")
# `"confirmPassword": "Bestätigen"` is a translation.
_FORM_FIELD = pattern(rb"confirm|current|repeat|retype")
_TITLE = pattern(rb"[A-Z][a-z\x80-\xff]+")
# A secret store's one value is often JSON.
_INNER_FIELD = pattern(rb'\\": ?\\"((?:[^"\\]|\\\\\\?.)+)\\"')
_YAML_TAG = pattern(rb"(?<=: )(?:&[a-z][\w-]*|!![a-z]+) (?=[^\s=])(?!as )")
_IN_ARN = pattern(rb":[0-9]{12}:secret\Z")
_IN_BOLD = pattern(rb"\*\*(\S+)\*\*(?!\S)")
_JSON_NUMBER = pattern(rb"[0-9]{4,}+(?=\s*[,}]|\n)")
# Too short or too wordy to look random, yet unlike a lexer's token.
_SHORT_TOKEN = pattern(rb"(?=.{6})(?:[A-Za-z_-]+[0-9]{2,}|[\w-]*secret[\w-]*)")


def _find_after_name(passage: Passage, start: int, _end: int) -> list[Span]:
    text = passage.text
    name_start, name_end = name_around(text, start)
    kind = holds(text[name_start:name_end])
    if kind is Holds.NOTHING or _IN_ARN.search(text, max(0, name_start - 14), name_end):
        return []
    return _assigned(passage, name_start, name_end, kind) or near_name(passage, name_start, name_end)


def _assigned(passage: Passage, name_start: int, name_end: int, kind: Holds) -> list[Span]:
    text = passage.text
    name = text[name_start:name_end]
    assigned = _OPERATOR.match(text, name_end)
    if not assigned:
        return in_column(passage, name_start, name_end, kind) + apart.beside_name(passage, name_start, name_end, kind)
    at = matched(_YAML_TAG.match(text, assigned.end())).end or assigned.end()
    if name.startswith(b"--") and assigned["operator"] == b":":
        kind = Holds.MAYBE  # A property in a style sheet.
    if (lead := _LEADS_TO_LITERAL.match(text, at)) and _is_code(lead[0], passage):
        return hide_if_secret(value_at(passage, lead.end()), Holds.PASSWORD if name == b"auth" else kind)
    if (spans := apart.below_name(passage, name_start, at, kind)) is not None:
        return spans
    if assigned["closing"].startswith(b'"') and assigned["operator"].endswith(b":") and text[at : at + 1] not in b"\"'":
        number = _JSON_NUMBER.match(text, at) if kind is Holds.PASSWORD else None
        return [Span(*number.span(), "secret", quote=b'"')] if number else []
    value, place = _value_and_place(passage, name_start, name, assigned["operator"] + assigned["gap"], at)
    if pieces(value.text) == pieces(name) or (
        _FORM_FIELD.match(name) and value.is_quoted and _TITLE.fullmatch(value.text)
    ):
        return []
    if value.is_quoted and value.text.startswith(b'{\\"'):
        return [
            span for field in _INNER_FIELD.finditer(text, value.start, value.end) for span in hide(matched(field, 1))
        ]
    if name.lower() == b"token" and value.is_quoted and _SHORT_TOKEN.fullmatch(value.text):
        return hide(value)
    return hide_if_secret(value, kind, place) + apart.continued(passage, value, kind)


def _is_code(code: bytes, passage: Passage) -> bool:
    """A random value can have a quote after a `=` or a `(`, and in a command `|| "…"` is the next command."""
    if passage.is_command and not set(code).isdisjoint(b"|&<>"):
        return False
    return b" " in code or code.startswith(b"(") or not is_random(code, 1)


def _value_and_place(passage: Passage, name_start: int, name: bytes, operator: bytes, at: int) -> tuple[Value, Place]:
    text = passage.text
    before, column = content_before(text, name_start)
    if starts_with_program(before):
        passage = passage._replace(is_command=True)
    is_setting = _DECLARED.fullmatch(before.removeprefix(b"**").rstrip(b"\"'")) is not None
    if before.endswith(b"{") and operator.startswith(b":") and b" " not in operator:
        # `${NAME:-default}`, and Spring's `${name:default}`.
        return value_at(passage, at, stops=b"}"), Place.SHELL
    if before.endswith((b"?", b"&", b";")) and operator == b"=":
        stops = b";" if before.endswith(b";") and not before.endswith(b"&amp;") else b"&#"
        return value_at(passage, at, stops=stops), Place.SHELL
    if substitution := _SUBSTITUTION.search(before):
        return value_at(passage, at, stops=substitution[1]), Place.SHELL
    if bold := _IN_BOLD.match(text, at):
        return Value(*bold.span(1), bold[1], is_quoted=True), Place.ELSEWHERE
    value = value_at(passage, at, is_setting=is_setting)
    is_shell = operator == b"=" and (name.isupper() or name.startswith((b"--", b"-D")) or passage.is_command)
    if is_shell and (passage.is_command or not text.startswith((b",", b")"), value.end)):
        return with_later_words(passage, value) if is_setting and not _is_prose(before) else value, Place.SHELL
    if not is_setting or before.startswith((b"let ", b"const ", b"var ", b"val ", b"local ")):
        return value, Place.ELSEWHERE
    whole = with_later_words(passage, value)
    if operator.strip() == b"=" and whole.ends_line and _is_in_section(text, name_start):
        return whole, Place.SHELL
    if not whole.ends_line or is_sentence(whole.text) or (_is_prose(before) and not name[:1].isupper()):
        return value, Place.ELSEWHERE
    if operator == b":" and not name[:1].isupper():
        return value, Place.ELSEWHERE
    if operator.strip() == b":":
        is_variable = name.isupper() and whole.text.islower() and b" " not in whole.text and b"_" in name
        return whole, Place.SHELL if is_variable else Place.SETTING
    is_code = operator != b"=" and (column > 1 or (text[name_start - 1 : name_start] in (b"\t", b".") and column > 0))
    is_attribute = operator != b"=" and before.count(b".") == 1
    return (value, Place.ELSEWHERE) if is_code or is_attribute else (whole, Place.SETTING)


def _is_prose(before: bytes) -> bool:
    return before.endswith(b" ") and before.split()[0] not in (
        b"export",
        b"set",
        b"ENV",
        b"ARG",
        b"declare",
        b"readonly",
    )


def _is_in_section(text: bytes, at: int) -> bool:
    """Whether only settings stand between an INI file's `[section]` and this line."""
    for line in lines_before(text, at, 30):
        if _SECTION.match(text, line.start, line.end):
            return True
        if text.find(b"=", line.start, line.end) < 0 and not text.endswith(b"# ", 0, line.start):
            break
    return False


_CLOSING = QUOTE + rb"?[`\]]?(?:\*\*?|__?)?"
_ASSIGNS = _CLOSING + rb"(?: \[[\w*]*\]| \([\w ]+\))?" + GAP + rb"(?:[?+]?=|:|<- |\xef\xbc\x9a)"

ASSIGNMENT_RULES = (
    TextRule(any_of(NAME + _ASSIGNS, LONG_NAME + apart.TRIGGER), _find_after_name),
    # `input_tokens` is in every record, so this name is only looked at before a list.
    TextRule(rb"tokens" + QUOTE + rb"? ?[:=] ?\[", _find_after_name),
)
