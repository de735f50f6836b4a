"""Tells at a glance that a command changes no file, makes no request and takes no risk.

Most commands only look around, and an import need not parse those. An audit parses every one.
"""

import re
import string

from jcr_ledger.effects import inline_sql, windows
from jcr_ledger.effects.network import NETWORK_PROGRAMS
from jcr_ledger.effects.programs import CHANGING_PROGRAMS
from jcr_ledger.effects.risks.hints import may_be_risky

_BREAKS = bytes(set(string.punctuation.encode()) - set(b"-_"))
_TO_WORDS = bytes.maketrans(_BREAKS, b" " * len(_BREAKS))

# Programs that matter only when the command also holds something else.
_SOMETIMES = {
    name.encode(): re.compile(more)
    for names, more in {
        "git": r"clone|submodule|restore|clean|apply|checkout(?! (?:-q )?(?:-b )?\w[\w/-]*\s*(?:$|[;&|]|2>))|://"
        r"|(?:pull|fetch|ls-remote) [^;&|\n]{0,400}?:",
        "sed gsed yq": r"(?:sed|yq) (?:[^\n]{0,400}? )?--?[a-zA-Z]*i|w [^\s'\"]",
        "perl ruby": r" -\w*i",
        "sort base64 iconv": r"(?:sort|base64|iconv) [^|;\n]{0,400}?-\w*o",
        "uniq": r"uniq [^|;&\n]{0,400}? [^-\s|;&]",
        "install": r"(?:^|[;&|(\n'\"/]|sudo)\s?install ",
        "python python2 python3 node tsx ts-node bun": r"write_|[de]FileSync|[mc]Sync|unlink|rmdir|touch"
        r"|shutil|subprocess|from os|boto3"
        r"|os\.(?!path|env|list|walk|get)|requests|httpx|urlopen|fetch|open\([^\n]{0,200}?[\"'](?:[wax]|r[bt]?\+)"
        rf"|{inline_sql.SIGNS}",
    }.items()
    for name in names.split()
}
_OTHERS = ("eval", "powershell", "pwsh", "-delete", "inplace")
_ALWAYS = {name.encode() for name in (*CHANGING_PROGRAMS, *NETWORK_PROGRAMS, *windows.NAMES, *_OTHERS)} - {*_SOMETIMES}
_REDIRECTION = re.compile(r">(?<![-=]>)(?!=|&[\d-]|\s?/dev/null)")
_UNUSUAL = ("/dev/tcp", "/dev/udp", "$'\\")
_INNER_QUOTE = re.compile(rb"""['"\\](?<=[a-z].)['"]*[a-z]""")


def may_matter(command: str) -> bool:
    lowered = command.lower()
    raw = lowered.encode(errors="replace")
    # Quotes may part words, or be dropped from the middle of one, as in `r''m`.
    words = set(raw.translate(_TO_WORDS).split())
    if _INNER_QUOTE.search(raw):
        lowered += raw.translate(None, b"'\"\\").decode()
        words.update(raw.translate(_TO_WORDS, b"'\"\\").split())
    if not words.isdisjoint(_ALWAYS) or _REDIRECTION.search(command):
        return True
    if any(map(command.__contains__, _UNUSUAL)):
        return True
    is_telling = any(_SOMETIMES[name].search(command) for name in words.intersection(_SOMETIMES))
    return is_telling or may_be_risky(lowered, words)
