"""Private keys in PEM: whole, cut at either end, or in base64 once more."""

from jcr_ledger.privacy.spans import Rule, Span, any_of, backslashes_before, pattern, starts_word
from jcr_ledger.privacy.words import is_random

_KEY_FOOTER = pattern(rb"-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE = pattern(
    rb"\\++(?:u[0-9a-fA-F]{4}|.)",  # An escape, which is passed over.
    rb"|(?P<marker>-----(?:BEGIN|END) [A-Z0-9 ]{0,50}-----)|(?P<run>[A-Za-z0-9+/]++={0,2})",
)
_NEXT_FIELD = pattern(rb'" ?[:}]')
_SETS_APART = pattern(rb'["\n]')
_MAX_KEY_GAP, _MAX_KEY = 160, 32_768

Piece = tuple[int, int]


def _find_private_key(data: bytes, start: int, end: int) -> list[Span]:
    """The header, the body and the footer, which line numbers, a diff's array or a cut may set apart."""
    body, ending = _key_after(data, end)
    return _spans(data, body, [(start, end), *body, *ending]) if body else []


def _spans(data: bytes, body: list[Piece], pieces: list[Piece]) -> list[Span]:
    key = b"".join(data[slice(*piece)].lstrip(b"+") for piece in body)
    spans: list[Span] = []
    for piece_start, piece_end in pieces:
        if spans and not _SETS_APART.search(data, spans[-1].end, piece_start):
            piece_start = spans.pop().start
        spans.append(Span(piece_start, piece_end, "private-key", key))
    return spans


def _key_after(data: bytes, header_end: int) -> tuple[list[Piece], list[Piece]]:
    """The body's long lines; and its short last line with the footer, which alone shows that line to be one."""
    body: list[Piece] = []
    short: list[Piece] = []
    for match in _KEY_LINE.finditer(data, header_end, header_end + _MAX_KEY):
        gap = data[body[-1][1] if body else header_end : match.start()]
        if len(gap) > _MAX_KEY_GAP or _NEXT_FIELD.search(gap):
            break
        if marker := match["marker"]:
            return body, [*short, match.span()] if _KEY_FOOTER.fullmatch(marker) else []
        run = (match["run"] or b"").lstrip(b"+")
        if len(run) >= 40 or (len(run) >= 16 and not run.isalpha() and not run.isdigit()):
            body.append(match.span())
            short = []
        elif run and len(run) % 4 == 0 and not run.isdigit():
            short.append(match.span())
    return body, []


_MARKER_END = b"-----"


def _find_before_footer(data: bytes, start: int, end: int) -> list[Span]:
    """A key whose header was cut off, as by `tail`."""
    window = max(data.rfind(_MARKER_END, max(0, start - _MAX_KEY), start) + len(_MARKER_END), start - _MAX_KEY)
    window = 0 if window < len(_MARKER_END) else window - backslashes_before(data, window)
    body: list[Piece] = []
    following = start
    for match in reversed([each for each in _KEY_LINE.finditer(data, window, start) if each["run"]]):
        gap, run = data[match.end() : following], match["run"].lstrip(b"+")
        if len(gap) > _MAX_KEY_GAP or _NEXT_FIELD.search(gap):
            break
        is_last_line = not body and len(run) % 4 == 0 and not run.isdigit() and (b"=" in run or is_random(run, 4))
        if is_last_line or is_random(run, 12):
            body.append(match.span())
            following = match.start()
    if not any(piece_end - piece_start >= 16 for piece_start, piece_end in body):
        return []
    return _spans(data, body[::-1], [*body[::-1], (start, end)])


def _find_without_header(data: bytes, start: int, _end: int) -> list[Span]:
    body, ending = _key_after(data, start) if starts_word(data, start) else ([], [])
    return _spans(data, body, [*body, *ending]) if body else []


# How the bodies of PKCS #8, PKCS #1, EC and OpenSSH keys begin.
_BODY_START = any_of(
    rb"MII[A-Za-z0-9+/]{3}IBA(?:DANBgkqhkiG9w0BAQEFAAS|AK[BC])|MIGHAgEAMBMGByqGSM49|MHcCAQEEI|MC4CAQAwBQYDK2V",
    rb"b3BlbnNzaC1rZXktdjE",
)
# `-----BEGIN ` in base64, and then `PRIVATE`, `RSA PRIV`, `EC PRIV`, `OPENSSH` or `ENCRYPTED`.
_ENCODED_HEADER = rb"LS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJV|FQyBQUklW|PUEVOU1NI|FTkNSWVBU)"
_LABEL = rb" [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"

PRIVATE_KEY_RULES = (
    Rule(b"-----BEGIN" + _LABEL, _find_private_key),
    Rule(b"-----END" + _LABEL, _find_before_footer),
    Rule(any_of(_BODY_START, _ENCODED_HEADER), _find_without_header),
)
