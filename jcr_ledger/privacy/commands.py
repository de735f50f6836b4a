"""Passwords in command lines, in calls that log in, and in SQL."""

from jcr_ledger.privacy.lines import lines_after
from jcr_ledger.privacy.names import NAME, Holds, holds, name_around
from jcr_ledger.privacy.non_secrets import is_identifier
from jcr_ledger.privacy.spans import LINE_BREAK, QUOTE, Passage, Span, TextRule, any_of, pattern, starts_word
from jcr_ledger.privacy.values import NO_VALUE, Place, Value, between, hide, hide_if_secret, value_at
from jcr_ledger.privacy.words import is_sentence, is_wordy

# Between a flag and its value: spaces, or the comma of an argument list.
_THEN = any_of(b" +", QUOTE + b", ?")
_USAGE_TEXT = pattern(
    rb"[A-Z_]+|[<\[(|>].*|flags?|options?|arguments?|parameters?|values?|instead|requires?|[a-z]{1,3}"
)
_ENDS_KEY = pattern(rb"""["']\s*:""")
_CONTINUED = pattern(rb"\\?\r?\n")
_REST_OF_LINE = pattern(rb"[^\n]{0,80}")


def _argument(passage: Passage, flag_start: int, flag_end: int) -> Value:
    """The value after a flag. Its text is empty if there is none."""
    text, at = passage.text, flag_end
    if _CONTINUED.match(text, at) and (line := next(lines_after(text, at, 1), None)):
        at = line.start
    # Only a shell reads a flag, wherever the command is quoted.
    value = value_at(passage._replace(is_command=True), at)
    if not passage.is_command and not value.is_quoted:
        whole = value_at(passage, at)
        value = value if is_wordy(whole.text[len(value.text) :]) and value.text else whole
    is_in_list = b"," in text[flag_start:flag_end]
    is_other_field = is_in_list and (not value.is_quoted or _ENDS_KEY.match(text, value.end))
    is_flag = value.text.startswith(b"-") and (len(value.text) < 6 or is_wordy(value.text))
    return NO_VALUE if is_other_field or is_flag else value


def _hide_argument(passage: Passage, value: Value, kind: Holds = Holds.PASSWORD) -> list[Span]:
    """In `--api-key requires a provider` and in a usage text, the next word is no value."""
    if not value.is_quoted and (not value.text or _is_usage(passage, value)):
        return []
    return hide_if_secret(value, kind, Place.SHELL)


def _is_usage(passage: Passage, value: Value) -> bool:
    if _USAGE_TEXT.fullmatch(value.text) and (len(value.text) < 8 or is_wordy(value.text)):
        return True
    rest = _REST_OF_LINE.match(passage.text, value.start)
    return not passage.is_command and is_identifier(value.text) and rest is not None and is_sentence(rest[0])


def _find_after_long_flag(passage: Passage, start: int, end: int) -> list[Span]:
    name_start, name_end = name_around(passage.text, start)
    kind = holds(passage.text[name_start:name_end])
    if name_start < start and passage.text[name_start] != ord("-"):
        return []
    if kind is Holds.MAYBE and passage.text[name_start:name_end] == b"--token":
        kind = Holds.KEY
    if passage.text[name_end:end].strip(b"\"'").endswith(b"\n"):
        # One item of a list in YAML, or of one that is written a line each.
        line = next(lines_after(passage.text, name_end, 1), None)
        is_listed = line and (line.is_item or passage.text[line.start] in b"\"'")
        return _hide_argument(passage, _argument(passage, end - 1, end - 1), kind) if is_listed else []
    value = _argument(passage, start, end)
    is_described = passage.text.endswith(b"  ", 0, end) and is_wordy(value.text)
    return [] if is_described else _hide_argument(passage, value, kind)


def _find_after_flag(passage: Passage, start: int, end: int) -> list[Span]:
    is_word = passage.text.startswith((b" ", b"zip"), start) or starts_word(passage.text, start)
    return _hide_argument(passage, _argument(passage, start, end)) if is_word else []


_COMMAND_END = pattern(rb'(?<!\\)\n|[|;&\]]|" ?[:}]')
_PORTS = pattern(rb"[0-9]+:[0-9:.]+")
_LONGEST_COMMAND = 300


def _short_flag_rule(programs: bytes, flag: bytes) -> TextRule:
    """`-p` is a password only to certain programs."""
    flags = pattern(b"""[ "']""", flag)

    def find(passage: Passage, start: int, end: int) -> list[Span]:
        text = passage.text
        stop = _COMMAND_END.search(text, end - 1, end + _LONGEST_COMMAND)
        found = flags.search(text, end - 1, stop.end() if stop else end + _LONGEST_COMMAND)
        if not found or not starts_word(text, start):
            return []
        if found[0][:1] != b" " and b"," not in found[0]:
            # The flag and its value are one item of a list.
            return hide(between(text, found.end(), text.find(found[0][:1], found.end(), found.end() + 200)))
        value = _argument(passage, *found.span())
        return [] if _PORTS.fullmatch(value.text) else _hide_argument(passage, value)

    return TextRule(any_of(programs) + rb"""[ \\"']""", find)


_USER = pattern(rb"(?>[\w.@$\\\[\]-]|\$\{\w+\}|(?<=\[email):){0,80}+[:%](?!//)")
_TAKES_USER = pattern(rb"\b(?:curl|https?|xh|smbclient|rpcclient)\b(?:[^|;&\n]|\\\n|&(?![& ])|(?<=\\\r)\n)*\Z")


def _find_after_user(passage: Passage, start: int, end: int) -> list[Span]:
    """`curl -u name:password`. To other programs `-u 1000:1000` is a user and a group."""
    if not _TAKES_USER.search(passage.text, max(0, start - 1000), start):
        return []
    value = _argument(passage, start + 1, end)
    user = _USER.match(passage.text, value.start, value.end + 1)
    if not user:
        return []
    if user.end() >= value.end:
        # An API's key as the user, with no password.
        return hide_if_secret(between(passage.text, value.start, user.end() - 1), Holds.MAYBE)
    return hide(between(passage.text, user.end(), value.end))


def _find_after_user_and_colon(passage: Passage, start: int, end: int) -> list[Span]:
    """`curl -uname:password`, and HTTPie's `-a name:password`."""
    is_login = _TAKES_USER.search(passage.text, max(0, start - 1000), start)
    return hide(_argument(passage, end, end)) if is_login else []


_HERE_STRING = pattern(rb"[^|;&\n<]*<<< ?")
_ECHOED = pattern(rb"""(?:echo(?: -[ne])?|printf(?: ['"]?%s(?:\\n)?['"]?)?) (?=[^|\n]+\|[^|;&\n]*\Z)""")


def _find_piped(passage: Passage, start: int, _end: int) -> list[Span]:
    """`echo password | sudo -S`."""
    echoes = list(_ECHOED.finditer(passage.text, max(0, start - _LONGEST_COMMAND), start))
    given = echoes[-1] if echoes else _HERE_STRING.match(passage.text, start, start + _LONGEST_COMMAND)
    value = value_at(passage._replace(is_command=True), given.end()) if given else NO_VALUE
    user = _USER.match(value.text) if passage.text.startswith(b"chpasswd", start) else None
    return hide(between(passage.text, value.start + user.end(), value.end) if user else value)


def _find_literal(passage: Passage, _start: int, end: int) -> list[Span]:
    value = value_at(passage, end)
    is_literal = passage.text.startswith((b"'", b'"'), end)
    return hide(value) if is_literal else hide_if_secret(value._replace(is_quoted=False), Holds.MAYBE)


_USER_ARGUMENT = pattern(rb"""(?:"[^"\n]*"|'[^'\n]*'|[\w.]+|\{[^{}\n]*\}), ?(?=["'])""")


def _find_in_login(passage: Passage, _start: int, end: int) -> list[Span]:
    """`BasicAuth("name", "password")`, and `jwt.sign(claims, "key")`."""
    user = _USER_ARGUMENT.match(passage.text, end, end + 200)
    return hide_if_secret(value_at(passage, user.end()), Holds.PASSWORD) if user else []


_LAST_ARGUMENT = pattern(rb"(?:-[a-zA-Z]+ )*-[a-zA-Z]*b[a-zA-Z]* (?:-[a-zA-Z]+ )*(?:[^\s;&|<>]+ ){1,2}(?=[^\s;&|<>])")


def _find_in_htpasswd(passage: Passage, _start: int, end: int) -> list[Span]:
    lead = _LAST_ARGUMENT.match(passage.text, end, end + _LONGEST_COMMAND)
    return _hide_argument(passage, _argument(passage, lead.end(), lead.end())) if lead else []


def _find_after_user_and_comma(passage: Passage, _start: int, end: int) -> list[Span]:
    return hide(_argument(passage, end, end))


def _find_in_oracle_login(passage: Passage, _start: int, end: int) -> list[Span]:
    """`sqlplus name/password@database`."""
    return hide(value_at(passage, end, stops=b"@"))


_STORES = rb"create secret generic | secrets set "
_STORE_END = pattern(rb"(?<!\\)\n|[|;&]|", _STORES)
_FROM_LITERAL = pattern(rb"--from-literal[ =][\w.-]+=| [A-Z][A-Z0-9_]*=")


def _find_literals_of_secret(passage: Passage, _start: int, end: int) -> list[Span]:
    """Whatever `kubectl` or `fly` puts in a store of secrets is one."""
    stop = _STORE_END.search(passage.text, end, end + 10 * _LONGEST_COMMAND)
    flags = _FROM_LITERAL.finditer(passage.text, end - 1, stop.end() if stop else end + 10 * _LONGEST_COMMAND)
    return [span for flag in flags for span in hide(_argument(passage, *flag.span()))]


_LONG_FLAG = rb"--(?:[a-z]{1,12}-){0,3}(?:require)?" + NAME + any_of(_THEN, QUOTE + b"?,?" + LINE_BREAK)
_OTHER_FLAGS = any_of(
    rb"-(?:(?:src|dest)?store|key)pass |-Password | -(?:password|token) ",
    rb"zip (?:-\w+ )*-P ",
    rb"-pass(?:in|out|word)? pass:",
    rb"(?i:requirepass|masterauth) +",
    rb"(?:vault login|--oauth2-bearer|add-authtoken|ngrok authtoken) ",
    rb"(?:rabbitmqctl (?:add_user|change_password)|net user) [\w.@-]+ |redis-cli (?:-[a-z] [\w.-]+ )*(?:AUTH|auth) ",
    rb"login \S+(?: +|" + LINE_BREAK + rb"[^a-z]{0,20})password +",
)
_SQL = any_of(
    rb"(?i:identified (?:with \w+ )?by |(?:with|encrypted|login|superuser) password (?:= )?)",
    rb"(?:USER|ROLE) \S+ PASSWORD |= ?PASSWORD\(|ConvertTo-SecureString (?:-String )?",
)
_PIPED_TO = rb"sudo -S|--password-stdin|--with-token|--passphrase-fd|passwd --stdin|chpasswd|secret (?:put|set|create) "

COMMAND_RULES = (
    TextRule(_LONG_FLAG, _find_after_long_flag),
    TextRule(_OTHER_FLAGS, _find_after_flag),
    # With a space after `-p`, MySQL asks for the password and takes the next word as a database.
    _short_flag_rule(rb"mysql(?:dump|admin|sh|import|check)?|mariadb(?:-dump)?|7za?", rb"""-p(?=[^\s"']|["'][^,\]])"""),
    _short_flag_rule(rb"sshpass", b"-p" + _THEN + b"?"),
    _short_flag_rule(
        rb"login|mongo(?:sh|dump|restore|export|import)?|cqlsh|cypher-shell|twine", b"-p" + any_of(_THEN, b"=")
    ),
    _short_flag_rule(rb"(?:redis|valkey)-cli", b"-a" + _THEN),
    _short_flag_rule(rb"ldap(?:search|add|modify|delete|whoami)|add-generic-password", b"-w" + _THEN),
    _short_flag_rule(rb"sqlcmd|bcp|ipmitool|mosquitto_[ps]ub", b"-P" + _THEN + b"?"),
    _short_flag_rule(rb"openssl", b"-k" + _THEN),
    _short_flag_rule(rb"ssh-keygen", b"-[NP]" + _THEN),
    TextRule(rb"""[ "'](?:-[sSfkLviIOJNgq]{0,5}[uU]|--(?:proxy-)?user|--auth)(?:=|%s)""" % _THEN, _find_after_user),
    TextRule(rb" -[sSfkLviIOJNgq]{0,5}u[\w.@-]+:| -a [\w.@-]+:", _find_after_user_and_colon),
    TextRule(_PIPED_TO, _find_piped),
    TextRule(_SQL, _find_literal),
    TextRule(rb"(?:[bB]asic_?[aA]uth|DigestAuth|NetworkCredential|PasswordCredentials|\.login)\(", _find_in_login),
    TextRule(rb"jwt\.(?:sign|verify|encode|decode)\(", _find_in_login),
    TextRule(rb"htpasswd ", _find_in_htpasswd),
    TextRule(rb"(?:(?:sqlplus|expdp|impdp)(?: -[A-Za-z]+)* |oracle:thin:)\w+/", _find_in_oracle_login),
    TextRule(rb"lftp (?:-[a-z] [0-9]+ )?-u [\w.@-]+,", _find_after_user_and_comma),
    TextRule(_STORES, _find_literals_of_secret),
)
