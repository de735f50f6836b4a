"""Tells words from random text. Code, labels and made-up samples are built of words, and real secrets are not."""

from functools import lru_cache
from itertools import pairwise, repeat

from jcr_ledger.privacy.spans import pattern

# Each letter, and those that commonly follow it in English and in identifiers.
_FOLLOWERS = (
    b"a:bcdfgiklmnprstuvwxyz b:abcdeijlmoprstuy c:acehiklmoprstuy d:abcdefgilmnoprstuvy e:abcdefghiklmnopqrstuvwxy "
    b"f:aefilorstuy g:aeghilmnorstu h:adeilmnorstuy i:abcdefgklmnopqrstvxz j:aeosuw k:aegilnstuwy l:abcdefilmnopstuvy "
    b"m:abdeilmnopstuy n:abcdefghijklmnopqrstuvy o:abcdefgijklmnoprstuvwxyz p:acdefhilnoprstuy q:lu "
    b"r:abcdefgiklmnoprstuvwy s:acdefhiklmnopqrstuwy t:abcdefghilmnoprstuvwy u:abcdefgilmnoprstu v:aeio w:adehilnorst "
    b"x:aceiptvy y:abceilmnoprstw z:aeio"
)
_PAIRS = {(entry[0], follower) for entry in _FOLLOWERS.split() for follower in entry[2:]}

# Words that mark an identifier as the name of a variable or a type.
_CODE_WORDS = frozenset(
    b"""password passwd pass pwd pw passphrase secret secrets token tokens key keys credential credentials creds auth
    str string array buffer bytes uint int bool char text type option optional value val env config cfg conf settings
    args opts options params input data hash hashed self this ctx req request form
    user db api id ref os get new""".split()
)
_SHORT_WORDS = frozenset(
    b"a an as at by in is it my no of ok on or to up js ts v jwt url ssh ssl tls aws rsa http".split()
)
# Words of a sentence, which a passphrase seldom has.
_SENTENCE_WORDS = frozenset(
    b"""the a an is are was be to of for in on or and not must should cannot can will with if when from that this
    required optional invalid missing empty please enter your""".split()
)

_PIECE = pattern(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_SIZE_IN_NAME = pattern(rb"8|16|32|64|128|256|384|512|25519")
_LETTER = pattern(rb"[A-Za-z]")
_JOINED_NAME = pattern(
    rb"[a-z]{1,12}[0-9]{0,2}(?:[_.:/-]+[a-z]{1,12}[0-9]{0,2})+|[A-Z]{1,12}[0-9]{0,3}(?:[_-][A-Z]{1,14}[0-9]{0,3})+"
)
CHANGES_CASE = rb"(?>.*?[a-z][A-Z]){3}"
_MIXED = pattern(rb"(?=.*[a-z])(?=.*[A-Z])(?=.*[0-9])|(?=[A-Za-z]{20})", CHANGES_CASE)
_JUDGED = 100
_NOT_SPOKEN = pattern(rb"\A[^aeiouy]*\Z|[^aeiouy]{6}")


def pieces(text: bytes) -> list[bytes]:
    """`dbPassword_2` is `db`, `password` and `2`."""
    return [piece.lower() for piece in _PIECE.findall(text)]


def _is_word(piece: bytes) -> bool:
    if piece in _CODE_WORDS or piece in _SHORT_WORDS:
        return True
    return len(piece) > 2 and not _NOT_SPOKEN.search(piece) and _PAIRS.issuperset(pairwise(piece))


@lru_cache(maxsize=8192)
def _weight(written: bytes, is_camel_case: bool) -> float:
    """Random text makes short words, so those count less."""
    piece = written.lower()
    if piece in _CODE_WORDS and len(piece) > 2:
        return len(piece)
    if is_camel_case and written.isupper() and piece not in _SHORT_WORDS:
        return 0
    if _is_word(piece) or _SIZE_IN_NAME.fullmatch(piece):
        return len(piece) if len(piece) > 3 else len(piece) / 2
    return 0


@lru_cache(maxsize=256)
def word_share(text: bytes) -> float:
    """The share of the letters and digits that stand in words."""
    is_camel_case = not text.isupper() and b"_" not in text and b" " not in text
    written = _PIECE.findall(text)
    return sum(map(_weight, written, repeat(is_camel_case))) / sum(map(len, written)) if written else 0.0


def is_wordy(text: bytes) -> bool:
    return word_share(text) >= 0.7


def is_random(text: bytes, least: int) -> bool:
    """Whether it could be a generated key of at least this length."""
    if len(text) < least or b" " in text or not _LETTER.search(text):
        return False
    return not is_joined_name(text) and not is_wordy(text)


def is_generated(text: bytes) -> bool:
    return _MIXED.match(text) is not None and word_share(text[:_JUDGED]) < 0.45


def is_joined_name(text: bytes) -> bool:
    """`x-csrf-hdr` and `P11_KIT_URI` hold few words, yet chance does not make such a form."""
    return _JOINED_NAME.fullmatch(text) is not None


def has_code_word(text: bytes) -> bool:
    return not _CODE_WORDS.isdisjoint(pieces(text))


def is_sentence(text: bytes) -> bool:
    return b" " in text and not _SENTENCE_WORDS.isdisjoint(text.lower().split())
