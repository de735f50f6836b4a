"""User names: in the path of a home folder, and as the owner in a listing of files."""

import re

from jcr_ledger.privacy.spans import Rule, Span, any_of, pattern

USER = b"[user]"

# Bytes from \xe2 on a name's edge start punctuation, such as an arrow or a curly quote.
_LETTERS = rb"(?>[\w\x80-\xe1\xe3-\xff]++|\\++u0(?:0[c-fC-F]|[1-5][0-9a-fA-F])[0-9a-fA-F])++"
_NAME = _LETTERS + rb"(?>[.@-]" + _LETTERS + rb")*+"
# `First Last`, where the path shows that both words are the folder.
_SPACED_NAME = rb"""[A-Z]\w++(?: [A-Z][\w.]*+){1,2}(?=[/"]|\\(?!n)|(?<=\w)\\(?!\\*n[^a-z]))"""
_SOMEBODY = rb"(?!(?:Shared|Public|Default|linuxbrew)\b)" + any_of(_SPACED_NAME, _NAME)

# What may stand before `/home` without making it a folder like `src/pages/home`.
_ROOTS = (
    rb"\\[nrt]",
    rb"\\u[0-9a-fA-F]{4}",
    rb'[/ "][A-Za-z]',  # A drive, or a diff's `a/`.
    rb"-[A-Z]",  # A compiler's flag.
    rb"[0-9]m",  # A colour code.
    *(rb"/var", rb"/usr", rb"/export", rb"/Data", rb"/host"),
)
# On a web site `/home/settings` is a page, and in an import `@/home/Page` is a module.
_PAGES = rb"(?:settings|dashboard|index|about|profile|account|login|overview|feed|search|page|layout|components)"
_BEFORE_LINK = pattern(
    any_of(
        rb"(?:href|\bto|action|url|Route path) ?[=:] ?\{?|(?:navigate|redirect|fetch|(?:router|app|axios)\.\w+)\(",
        rb"(?:from |import[ (]|require\()(?=\\*.@)",
    ),
    rb"""\\*["'`]@?/\Z""",
)
_OPENS_LINK = (b'"/', b"'/", b"`/", b"@/")
# A file's name has a dot, and a link seldom does.
_REST_OF_LINK = pattern(rb"""[\w/?=&#:${}-]{0,200}+[\\"'`]""")


def _home_pattern(word: bytes) -> re.Pattern[bytes]:
    """Two groups: `word` with the separator after it, and the name.

    Nearly every line holds a home path. Starting with the literal word and looking behind keeps the search fast.
    """

    def after(before: bytes) -> bytes:
        return b"(?<=%s%s)" % (before, word)

    def not_after(before: bytes) -> bytes:
        return b"(?<!%s%s)" % (before, word)

    at_root = any_of(not_after(rb"[\w.~\]}]/"), *(after(root + b"/") for root in _ROOTS))
    if word == b"home":
        at_root += rb"(?!/%s(?![\w.-]))" % _PAGES
    separators = [
        after(b"/") + at_root + rb"\\*+/",
        after(b"%2F") + b"%2F",
        # In JSON a Windows path has an even number of backslashes, and one alone starts an escape.
        after(rb"\\") + any_of(rb"(?>\\\\)++", not_after(rb"\\\\") + rb'\\(?!["\\])'),
        # Claude Code's project folders: `-Users-name`, `-mnt-c-Users-name` and `C--Users-name`.
        after(b"-")
        + any_of(not_after(rb"[\w\]-]-"), after(rb"[\\-][a-z]-"), after(rb"\w--"), after(rb"(?:\d\d|\dm)-"))
        + b"-",
    ]
    if word == b"Users":
        # As `tar` and `git` print it.
        separators.append(any_of(not_after(rb"[\w./@-]"), after(rb"\\[nt]")) + rb"/(?=[a-z][\w.-]*+/)")
    name = any_of(rb"(?<=-)[A-Za-z0-9]++", rb"(?<!-)" + _SOMEBODY)
    return pattern(b"(", word, any_of(*separators), b")(", name, b")")


_HOMES = {word: _home_pattern(word) for word in (b"Users", b"home")}


def hide_homes(data: bytes) -> bytes:
    hidden, names = _hide(data)
    if all(name.isalnum() for name in names):
        return hidden
    lines = zip(data.split(b"\n"), hidden.split(b"\n"), strict=True)
    return b"\n".join(_hide_dashed_names(raw) if b"-[user]-" in line else line for raw, line in lines)


def as_stored(text: str) -> str:
    """A path or a query as the ledger would spell it, so that it matches."""
    return hide_homes(text.encode(errors="replace")).decode()


def _hide(data: bytes) -> tuple[bytes, set[bytes]]:
    names: set[bytes] = set()
    for word, home in _HOMES.items():
        # Every third part is a name. A pattern is slow to compile, and the hook seldom needs both.
        parts = home.split(data) if word in data else [data]
        if len(parts) == 1:
            continue
        found, hidden = parts[2::3], [USER] * (len(parts) // 3)
        for number in range(len(found)) if b"home/" in parts[1::3] else ():
            if parts[3 * number].endswith(_OPENS_LINK) and _is_link(*parts[3 * number : 3 * number + 4]):
                hidden[number] = found[number]
        names.update(found)
        parts[2::3] = hidden
        data = b"".join(parts)
    return data, names


def _is_link(before: bytes, home: bytes, name: bytes, after: bytes) -> bool:
    if home != b"home/" or before.endswith(b'":"/'):
        return False
    return name.isalpha() and bool(_BEFORE_LINK.search(before[-40:]) and _REST_OF_LINK.match(after))


def _hide_dashed_names(line: bytes) -> bytes:
    """In `-Users-first-last-shop` only a real path on the same line shows where the name ends."""
    hidden, names = _hide(line)
    for name in sorted(names, key=lambda name: (-len(name), name))[:8]:
        if rest := re.sub(rb"[^A-Za-z0-9]", b"-", name).partition(b"-")[2]:
            hidden = re.sub(rb"-\[user\]-" + rest + rb"(?![A-Za-z0-9])", b"-" + USER, hidden)
    return hidden


_WINDOWS_NAME = pattern(_SOMEBODY)


def _find_windows_home(data: bytes, _start: int, end: int) -> list[Span]:
    name = _WINDOWS_NAME.match(data, end)
    return [Span(*name.span(), "user")] if name else []


_OWNER_AND_GROUP = pattern(rb"(?!root |nobody |www-data )([A-Za-z][\w.-]{0,63}) +(?:(\1) )?")


def _find_owner(data: bytes, _start: int, end: int) -> list[Span]:
    owner = _OWNER_AND_GROUP.match(data, end)
    return [Span(*owner.span(group), "user") for group in (1, 2) if owner[group]] if owner else []


USER_RULES = (
    # Rare enough that a rule is cheaper than another pass of `hide_homes`.
    Rule(rb":(?:\\\\)+(?:users|USERS)(?:\\\\)+|:\\users\\|:/users/", _find_windows_home),
    Rule(rb"r[-w][-xs][-r][-w][-xs][-r][-w][-xt][@+.]? +[0-9]+ ", _find_owner),
)
