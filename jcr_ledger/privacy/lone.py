"""A generated value that stands alone, as `printenv DB_PASSWORD` or `cat config/master.key` prints it.

Its name is on another line of the transcript, out of sight. `derive/secrets.py` looks for it there.
"""

from jcr_ledger.privacy.spans import Rule, Span, any_of, pattern
from jcr_ledger.privacy.words import is_generated

# The kind of a span that may as well be a digest or an id. Its placeholder is that of any secret.
UNNAMED = "unnamed"

_FIELD = rb'(?:"content|Contents?|stdout|"text|[oO]utput|Display|"preview|"result|_response|originalFile)'
# The start of an output or a prompt, with or without a line number.
_TEXT_START = any_of(
    _FIELD + rb'\\*": ?\\*"(?: *1(?:\\+t|\xe2\x86\x92|\. ))?', rb"Output:(?:\\+n| )|stdout>|>\\+n(?:1:|0+1\|) "
)

_LENGTH = 16
_CHARACTER = rb"[A-Za-z0-9+/_!@#%^*-]"
# It is no path, no id such as `call_…`, and not the first of many such lines.
_MIXED = pattern(
    rb"(?!/|[a-z]{2,10}[_-])%s{%d,128}+={0,2}" % (_CHARACTER, _LENGTH),
    rb'(?=\\*"|</|(?:\\+r)?\\+n(?!%s{%d}))' % (_CHARACTER, _LENGTH),
)

# Git's short hashes have fewer digits, and its whole ones 40. `log` and `why` need both.
_LEAST_DIGITS, _OF_A_COMMIT = 24, 40
_DIGIT = rb"[0-9a-fA-F]"
_HEXADECIMAL = pattern(rb'(?![0-9]++[\\"<])%s{%d,512}+(?=\\*"|</|\\+[rn])' % (_DIGIT, _LEAST_DIGITS))
_DIGITS = pattern(_DIGIT, b"++")
# More values of one length in a row are a dump, or a list of ids.
_MOST_KEYS = 4


def _find_first_line(data: bytes, _start: int, end: int) -> list[Span]:
    if key := _hexadecimal_key(data, end - _LENGTH):
        return key
    match = _MIXED.match(data, end - _LENGTH)
    return [Span(*match.span(), "secret")] if match and is_generated(match[0]) else []


def _hexadecimal_key(data: bytes, at: int) -> list[Span]:
    if not (match := _HEXADECIMAL.match(data, at)) or len(match[0]) == _OF_A_COMMIT:
        return []
    length, end = len(match[0]), match.end()
    reach = _MOST_KEYS * (length + 8)
    before = data[max(0, at - reach) : at].rpartition(b'"')[2].rpartition(b"\n")[2]
    after = data[end : end + reach].partition(b'"')[0].partition(b"\n")[0]
    alike = sum(len(each) == length for each in _DIGITS.findall(b"%s %s" % (before, after)))
    return [Span(at, end, UNNAMED)] if alike < _MOST_KEYS else []


LONE_RULES = (
    Rule(b"%s%s{%d}" % (_TEXT_START, _CHARACTER, _LENGTH), _find_first_line),
    # A later line, as after `ls config; cat config/master.key`, or one of a diff.
    Rule(
        rb"\\n[ +-]?%s{%d}" % (_DIGIT, _LEAST_DIGITS), lambda data, _, end: _hexadecimal_key(data, end - _LEAST_DIGITS)
    ),
)
