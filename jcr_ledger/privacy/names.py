"""The names that secrets are given, and how surely each one holds a secret."""

import string
from enum import IntEnum
from functools import lru_cache

from jcr_ledger.privacy.spans import any_of, pattern, word_start


class Holds(IntEnum):
    """What a name's value must be like to count as a secret."""

    NOTHING = 0
    # `token`, `auth`: only a value that looks random.
    MAYBE = 1
    # `api_key`, `client_secret`: nearly any literal.
    KEY = 2
    # Even a short word, or several.
    PASSWORD = 3


_PASSWORD = rb"pass(?:word|wd|phrase|code)"
_KIND_OF_KEY = any_of(
    rb"api|access|secret|private|priv|auth|signing|encryption|master|licen[sc]e|account|subscription|client|app",
    rb"application|consumer|preshared|shared|admin|service|role|hmac|session|write|deploy|webhook",
)
_KEY = _KIND_OF_KEY + rb"[_. -]?key"
# What may follow a secret's name and leave it one: `DB_PASSWORD_PROD`, `apiKeyOld`.
_VARIANT = any_of(
    rb"prod(?:uction)?|stag(?:e|ing)|dev(?:elopment)?|test|qa|uat|live|local|old|new|prev(?:ious)?|current|backup",
    rb"primary|secondary|admin|root|ro|rw|value|string|base|b64|base64|hex|plain(?:text)?|raw|v[0-9]",
)
_NUMBERED = rb"(?:[_-]?[0-9]{1,3})?"

# The end of a secret's name, in the syntax that RE2 and `re` share. `input_tokens` is too common to be one.
LONG_NAME = (
    any_of(
        rb"(?i:(?:(?:%s|secret|credential|%s)s?|token)(?:[_-]?%s){0,2})" % (_PASSWORD, _KEY, _VARIANT),
        rb"(?i:_pass|(?:root|bind)pw|key-data|(?:access|refresh|auth|api|bearer|bot)[_-]?tokens)",
        rb"(?:PASSWORD|SECRET|TOKEN|API_KEY)_[A-Z0-9_]{1,24}|_KEYS?|_TOKENS|_PAT|_SALT|_pw|_PW",
        rb"(?i:(?:primary|secondary)(?:master)?key)",
    )
    + _NUMBERED
)
# These are everyday words too, so they count only before an operator.
NAME = any_of(LONG_NAME, rb"(?i:pass|pwd|psk|auth)" + _NUMBERED)

_LETTERS = (string.ascii_letters + string.digits + "_-").encode()
_LONGEST = 64
_WHOLE = pattern(rb"(?:[A-Za-z]{3,12}[ .](?=(?i:key)))?[\w-]{0,64}")

_ENDING = rb"s?(?:[_-]?%s){0,2}%s\Z" % (_VARIANT, _NUMBERED)
_PASSWORD_NAME = pattern(
    rb"(?i:(?:%s|[_-](?:pass|pwd|pw)|(?:db|require|store|key|ssh|smtp|user|admin|root|bind)(?:pass|pwd?)|(?:\A|[_-])psk)%s)"
    % (_PASSWORD, _ENDING),
    rb"|[a-z]Pwd\Z|\A[Pp]wd\Z",
)
_KEY_NAME = pattern(
    rb"(?i:(?:secret|%s|(?:access|refresh|auth|api|bearer|bot|session|private)[_-]?token)%s)" % (_KEY, _ENDING),
    rb"|(?:_|\A)TOKEN(?i:%s)" % _ENDING,
)
_HARMLESS = pattern(
    any_of(
        rb"(?i:(?:page|next(?:forward|backward)?|idempotency|(?<![a-z])(?:lock|change)|continuation|cancel|cancellation|progress|sync|eos|bos|pad|unk)[_-]?token)",
        rb"(?i:(?:public|publishable|cache|foreign|sort|partition|storage|idempotency)_keys?)",
        rb"(?i:public[ -]?key|host[ _-]?key|cachekey|existing[_-]?secret)",
        rb"(?i:_ref(?:erence)?s?)|(?<=[a-z])Ref(?:erence)?s?",
        rb"(?i:(?:by|com|sur)pass)|\A(?:OLDPWD|PWD|PASS|Pass)",
        rb"_(?:FILE|PATH|DIR|URL|URI|NAME|ID|ARN|TYPE|KIND|ENV|VAR|HEADER|PREFIX|FIELD|PATTERN|REGEX|RE|ROUTE)",
        rb"_(?:LENGTH|LEN|SIZE|LIMIT|COUNT|TTL|BUDGET|EXPIRY|TIMEOUT|SECONDS|ENDPOINT|CHARS|ALPHABET|VERSION)",
    ),
    rb"\Z",
)
# `showPassword` and `ERR_INVALID_TOKEN` name a button, a message or a state.
_ABOUT_A_SECRET = pattern(
    rb"(?i:(?:\A|[_-])(?:show|hide|toggle|forgot|forget|reset|change|update|enter|copy|invalid|wrong|incorrect|missing"
    rb"|weak|expired|label|err|error|msg|is|has|use|no|skip|allow|needs?|requires))(?:[_-]|(?=[A-Z][a-z]))"
)


def name_around(text: bytes, at: int) -> tuple[int, int]:
    """The whole name in which `NAME` matched at `at`."""
    rest = _WHOLE.match(text, at)
    start = word_start(text, at, _LETTERS, _LONGEST)
    is_diff_mark = start < at and text[start] == ord("-") != text[start + 1] and text[start - 1 : start] in b"\n"
    return start + is_diff_mark, rest.end() if rest else at


@lru_cache(maxsize=4096)
def holds(name: bytes) -> Holds:
    if _HARMLESS.search(name) and not name.upper().endswith(b"SECRET_ID"):
        return Holds.NOTHING
    if _ABOUT_A_SECRET.search(name):
        return Holds.MAYBE
    if _PASSWORD_NAME.search(name):
        return Holds.PASSWORD
    return Holds.KEY if _KEY_NAME.search(name) else Holds.MAYBE
