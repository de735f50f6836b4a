"""A cheap sign that the text rules or the web rules have work to do. Without one, `hook` need not load them.

Whatever the trigger of such a rule matches holds one of these clues, as tests/privacy/test_clues.py proves.
"""

from jcr_ledger.privacy.triggers import compiled

# After `://`: a user and an `@`, or a colon that no plain port follows. This trigger is its own clue.
USER_IN_URL = rb""":\\*/\\*/[^\s/"\\]*(?:@|:[0-9]*[^\s/"\\0-9])"""

_NAMES = (
    rb"(?i:pass(?:wor[dt]|wd|phrase|code)|secret|credential|token|key|bearer|(?:root|bind)pw|_pass|_pw)",
    rb"(?i:(?:pass|pwd?|psk|auth)[^a-z])|_PAT|_SALT",
)
_NAMES_IN_OTHER_LANGUAGES = (
    rb"Kennwort|ontrase|enha|de passe|achtwoord",
    "оль|密码|密钥|ワード|번호".encode(),
    rb"\\u(?i:043e|043b|044c|5bc6|7801|94a5|30ef|30fc|30c9|bc88|d638)",
)
_PROGRAMS = (
    rb"""login|mysql|mariadb|7za?[ \\"']|mongo|cqlsh|cypher-shell|twine|redis-cli|ldap|sqlcmd|bcp|ipmitool|mosquitto""",
    rb"openssl|rabbitmqctl|net user|sqlplus|expdp|impdp|oracle:thin|jwt\.|SecureString|(?i:identified )",
)
_FLAGS = (rb"""[ "']-[sSfkLviIOJNgq]{0,5}[uU]|--(?:proxy-)?user| -[aP] |sudo -S""",)
_FILES = (rb":(?:[0-9]{4,5}|\*):[A-Za-z_*]|A[KS]IA|:\$[a1256y]|permissions|kty|Private-Lines",)
_WEB = (rb"@tcp|[?&]sig=|Signature=|(?i:authorization)|ookie",)
_COLOURS = (rb"\x1b|\\u001[bB]|[\[0-9;][mK] ?[:=]",)

CLUES = b"|".join((*_NAMES, *_NAMES_IN_OTHER_LANGUAGES, *_PROGRAMS, *_FLAGS, *_FILES, *_WEB, *_COLOURS))
_ANY = CLUES + b"|" + USER_IN_URL


def has_clue(data: bytes) -> bool:
    return compiled(_ANY).search(data) is not None
