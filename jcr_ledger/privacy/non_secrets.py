"""What stands where a secret could, and is none: a variable, a mask, a path, a label or a piece of code.

Each form is drawn tightly and most must be made of words, since a random password can begin with `$`, `/` or `a(` too.
"""

from jcr_ledger.privacy.spans import any_of, pattern
from jcr_ledger.privacy.words import has_code_word, is_joined_name, is_sentence, is_wordy, word_share

_VARIABLE = rb"(?:[A-Z_][A-Z_0-9]*|[a-z_][a-z_]*[0-9]?|[A-Za-z][a-z]+(?:[A-Z][a-z]+)+)"
_ALWAYS = pattern(
    any_of(
        rb"\$(?:[0-9]|[A-Z_]{1,5}|[a-z_]{1,5}|env:\w+)|\$\{%s\}|\{\w{0,3}\}|(?:%%\(?\w{0,3}\)?[sdv]:?)+" % _VARIABLE,
        rb"\{\{ .*|\$\{\{.*|\$\([a-z]+ .*|\$\{[A-Z_]{2,}[-:?=].*",
        # Masks, and text that trails off.
        rb"(?:[*xX.#_:-]|\xe2\x80\xa2|\xe2\x97\x8f)+|[\w-]{0,12}(?:\.\.\.|\xe2\x80\xa6|\*\*\*+)\w{0,4}",
        rb"(?:https?|op|vault|file)://.*|arn:aws.*|#[0-9a-fA-F]{3}(?:[0-9a-fA-F]{3})?",
        # Prompts to the reader, literals, types and settings.
        rb"(?i:(?:[a-z]+[-_])?your[-_ a-z]*|redacted|hidden|masked|placeholder|true|false|null|none|nil|undefined)",
        rb"(?i:yes|no|on|off|n/a|[01]/(?:true|false|1)|set|unset|empty|missing|present|enabled|disabled|ok|todo|tbd)",
        rb"(?i:str|string|bytes|text|int|bool|boolean|number|any|unknown|required|optional)",
        rb"0x[0-9a-fA-F]{1,8}U?L?|\(?1 ?<< ?[0-9]+\)?,?|[0-9]+(?:\.[0-9]+){2,}|\{[a-z_.]+(?:![rs]|:[\w.<>]+)\}",
        # A selector, a package's version and a form's validation rules.
        rb"[a-z]*\[[a-z-]+=.?[a-z-]+.?\]|[#.](?:[a-z]+[-_])*(?:password|token)(?:[-_][a-z]+)*",
        rb"(?:[~^]|[<>]=? ?)[0-9]+(?:\.[0-9x]+){1,2}|workspace:[*^~]|(?:required|nullable|sometimes)\|[\w|:,]+",
        rb"include|omit|same-origin|inherit|write|read|hashed",
        # A type by its full name, and a flag in minified code.
        rb"[A-Z]+(?:::[A-Z][A-Za-z0-9]+){2,}|![01](?:[,}].*)?",
    )
)
_IF_WORDY = pattern(
    any_of(
        rb"\$%s(?:[/:][\w/:.$-]*)?|\$\([\w.<( /-]+\)*|%%\w+%%|%%\(\w+\)s|@[\w.]+@|__\w+__" % _VARIABLE,
        rb"""[\w ./:@=$-]*(?:[$#]?\{\{?[ .]*[A-Za-z_][\w .,:?|'"()\[\]/$-]*\}*[\w ./:@=$-]*)+""",
        rb"<[\w .,:'/|-]+>|\[[\w .,:'/|-]+\]|\([a-z ,]+\)|<%.*",
        # Where the secret is kept.
        rb"(?:~|\.\.?)?(?:/[\w.@\[\]-]+)+/?|[A-Z]:\\.*|[\w./-]+\.(?:pem|key|json|txt|ya?ml|p12|env)",
    )
)
_IS_TEMPLATE = pattern(rb"\$\{[A-Z_]{3,}[A-Z_0-9]*\}|\$\{[a-z]{3,}(?:[._A-Z(]\w+)+|\A\$[A-Z]{2,}_[A-Z_0-9]+\Z")
_REGEX = pattern(
    rb"\(\?[:=!iP]|\[\[:[a-z]+:\]|\[\^\[:|\[.*(?:a-[zf]|A-[ZF]|0-9|\\[wdu]\w*-).*\]|\A(?:\(?\.[*+]\??\)?|\\+[Sw][*+]|\[\^.{1,6}\][*+])"
)


def is_substitute(text: bytes) -> bool:
    if _ALWAYS.fullmatch(text) or _IS_TEMPLATE.search(text):
        return True
    if _REGEX.search(text) and (len(text) < 10 or b"]" in text or b"|" in text):
        return True
    return _IF_WORDY.fullmatch(text) is not None and word_share(text) >= 0.6


_NAME = rb"[A-Za-z_$][\w$]*+"
_IDENTIFIER = pattern(rb"[&*@:!]?", _NAME)
_EXPRESSION = pattern(
    rb"(?>[&*@:!(\[{<]|<-|\.\.\.){0,3}+%s(?P<members>(?>(?:[?!]?\.|::|->)%s)*+)[!?]?+" % (_NAME, _NAME),
    rb"""(?P<call>[(\[<{](?:[\w.,:*&()\[\]<>{}|$=/+-]*+(?:["'`].*)?))?[,;:)\]}]*+""",
)
_PART = rb"[_$]*(?:[a-z]{2,}|[A-Z][a-z]{2,})[0-9]?(?:_[a-z0-9]+|[A-Z][a-z]{2,})*"
_WELL_NAMED = pattern(rb"(?=.{4})[&*(\[]?%s(?:(?:\.|::|->)%s)*" % (_PART, _PART))
_CLOSED_CALL = pattern(rb"""[(\[][\w.]*[)\]][,;]?\Z|[(\[][bfr]?["'][\w^]|\(\Z""")
_SHORT_CODE = pattern(
    rb"[a-z_]{1,3}(?:\.[A-Za-z_]\w*|\([a-z]{0,3}\)|\[\w\])[,;)]*|[(\[{]+[)\]}]*[,;]?|\([a-z]+\)\.[\w.]+"
)
_ENDS_IN_NUMBER = pattern(rb"(?<![0-9])(?!(?:16|32|64|128|256|512)\Z)[0-9]{2,}\Z")


def is_expression(text: bytes) -> bool:
    """`other.name`, `call(` or `table[`."""
    if _SHORT_CODE.fullmatch(text) and (len(text) < 8 or is_wordy(text)):
        return True
    match = _EXPRESSION.fullmatch(text)
    if not match or not (match["members"] or match["call"] or text[:1] in b"([{<"):
        return False
    head = text[: match.end("members")]
    if has_code_word(head) and len(head) > 5:
        return word_share(head) >= 0.5
    is_closed = _CLOSED_CALL.search(text) is not None
    if _WELL_NAMED.fullmatch(head) and (match["call"] or b"(")[0] in b"([" and (is_closed or word_share(text) >= 0.4):
        return True
    return word_share(head) >= 0.7 and (word_share(text) >= 0.7 or (is_closed and len(head) > 5))


def is_identifier(text: bytes) -> bool:
    """A name made of words. `Summer2024` is one too, but far more often a password."""
    if not _IDENTIFIER.fullmatch(text) or _ENDS_IN_NUMBER.search(text):
        return False
    return len(text) < 5 or is_joined_name(text) or word_share(text) >= (0.5 if has_code_word(text) else 0.75)


_LETTER = rb"(?:[A-Za-z]|[\x80-\xff])"
_PHRASE = pattern(rb"%s(?>%s|[ ,.:;!?'()/_-]|(?<= )[0-9{}%%]+)*+" % (_LETTER, _LETTER))
_NO_LATIN = pattern(rb"[\x80-\xff :.!?-]+")
# "Password" in other languages, and what forms say beside it.
_LABEL_WORD = pattern(
    any_of(
        rb"pass(?:word|wort|ord|e)|kennwort|wachtwoord|contrase|clave|senha|has\xc5\x82o|heslo|parol|salasana|jelsz",
        rb"l\xc3\xb6senord|adgangskode|\xc5\x9f?ifre|\xc5\x9eifre|lozinka|geslo|sandi|m\xe1\xba\xadt kh|slapta",
        rb"secret|token|key|jeton|schl\xc3\xbcssel|chiave|chave|geheim|segre",
        rb"\A(?:show|hide|confirm|change|reset|invalid|incorrect|wrong|weak|strong|new|current|copy|copied)\Z",
    )
)


def is_label(text: bytes) -> bool:
    """Text for people to read: a form's label or a message, in any language."""
    if _NO_LATIN.fullmatch(text):
        return True
    if not _PHRASE.fullmatch(text):
        return is_sentence(text) and text.count(b" ") > 2
    is_about_secrets = _LABEL_WORD.search(text.lower()) is not None
    if b" " in text:
        return is_about_secrets or is_sentence(text) or not text[:1].islower()
    return (
        is_about_secrets
        and (text[1:].islower() or not text.isascii() or (text.isupper() and has_code_word(text)))
        and not text[:1].islower()
    )
