"""Values known by their own shape: provider tokens and JWTs."""

from jcr_ledger.privacy.spans import Rule, Span, any_of, pattern, starts_word

_ALNUM, _URLSAFE = rb"[A-Za-z0-9]", rb"[A-Za-z0-9_-]"

_OTHER_PREFIXES = (
    rb"gsk_|xai-|pplx-|r8_|lin_api_|ntn_|dapi|nvapi-|glsa_|glc_|tvly-|csk-|pcsk_|lsv2_(?:pt|sk)_|sntry[su]_|PMAK-",
    rb"dp\.(?:pt|st|sa|ct)\.|pscale_(?:tkn|pw|oauth)_|rubygems_|sq0(?:atp|csp)-|figd_|xkeysib-|HRKU-|nfp_|phx_",
)

# Kind, prefix, and what must follow it.
_PROVIDERS = (
    ("anthropic-key", rb"sk-ant-", _URLSAFE + rb"{16,}"),
    ("openai-key", rb"sk-(?:proj|svcacct|admin|or-v1)-", _URLSAFE + rb"{16,}"),
    ("api-key", rb"sk-", rb"(?=[A-Za-z0-9_-]{0,40}[A-Za-z0-9]{16})" + _URLSAFE + rb"{20,}"),
    ("aws-key", rb"(?:AKIA|ASIA|ABIA|ACCA)", rb"[A-Z0-9]{16}(?![A-Za-z0-9+])"),
    ("github-token", rb"gh[pousr]_", _ALNUM + rb"{20,}"),
    ("github-token", rb"github_pat_", rb"\w{22,}"),
    ("gitlab-token", rb"gl(?:pat|dt|rt|ptt|cbt)-", _URLSAFE + rb"{20,}(?:\.[a-z0-9]{2}\.[a-z0-9]+)?"),
    ("slack-token", rb"(?:xox[abcdeoprs]|xapp)-", rb"[0-9][A-Za-z0-9-]{9,}"),
    ("slack-webhook", rb"hooks\.slack\.com/", rb"(?:services|workflows|triggers)/[A-Za-z0-9/]{20,}"),
    ("discord-webhook", rb"discord(?:app)?\.com/api/webhooks/", rb"[0-9]+/" + _URLSAFE + rb"{20,}"),
    ("stripe-key", rb"[sr]k_(?:live|test)_", _ALNUM + rb"{10,}"),
    ("webhook-secret", rb"whsec_", rb"[A-Za-z0-9+/=]{20,}"),
    ("google-key", rb"AIza", _URLSAFE + rb"{30,}"),
    ("google-token", rb"(?:ya29\.|GOCSPX-)", rb"[A-Za-z0-9_.-]{19,}" + _URLSAFE),
    ("google-token", rb"1//0", _URLSAFE + rb"{40,}"),
    ("supabase-key", rb"(?:sb_secret|sbp)_", _URLSAFE + rb"{12,}"),
    ("npm-token", rb"npm_", _ALNUM + rb"{30,}"),
    ("pypi-token", rb"pypi-Ag", _URLSAFE + rb"{30,}"),
    ("huggingface-token", rb"hf_", _ALNUM + rb"{30,}"),
    ("sendgrid-key", rb"SG\.", _URLSAFE + rb"{16,}\." + _URLSAFE + rb"{16,}"),
    ("digitalocean-token", rb"do[opr]_v1_", rb"[0-9a-f]{40,}"),
    ("shopify-token", rb"shp(?:at|ca|pa|ss)_", rb"[0-9a-fA-F]{32}"),
    ("docker-token", rb"dckr_[po]at_", _URLSAFE + rb"{20,}"),
    ("vault-token", rb"hv[sb]\.", _URLSAFE + rb"{24,}"),
    ("tailscale-key", rb"tskey-", rb"[a-z]+-[A-Za-z0-9-]{16,}"),
    ("age-key", rb"AGE-SECRET-KEY-1", rb"[A-Z0-9]{50,}"),
    ("atlassian-token", rb"ATATT3", rb"[A-Za-z0-9_=-]{40,}"),
    ("telegram-token", rb"(?:bot)?[0-9]{8,10}:AA", _URLSAFE + rb"{30,}"),
    ("api-key", any_of(*_OTHER_PREFIXES), rb"(?=" + _URLSAFE + rb"{0,40}" + _ALNUM + rb"{16})" + _URLSAFE + rb"{30,}"),
    ("jwt", rb"eyJ", _URLSAFE + rb"{7,4096}+\." + _URLSAFE + rb"{2,}+\." + _URLSAFE + rb"*"),
)
_TOKEN = pattern(b"|".join(b"(%s%s)" % (prefix, rest) for _, prefix, rest in _PROVIDERS))
_IN_BLOB = pattern(rb"(?=.*[A-Z])(?=.*[a-z])[A-Za-z0-9+/_-]{40}")
_FILLER = (b"x" * 12, b"X" * 12)


def token_kind(value: bytes) -> str | None:
    match = _TOKEN.fullmatch(value)
    return _PROVIDERS[match.lastindex - 1][0] if match and match.lastindex else None


def _find_token(data: bytes, start: int, _end: int) -> list[Span]:
    if not starts_word(data, start) or _inside_blob(data, start):
        return []
    match = _TOKEN.match(data, start)
    if not match or not match.lastindex or match[0].endswith(_FILLER):
        return []
    return [Span(start, match.end(), _PROVIDERS[match.lastindex - 1][0])]


def _inside_blob(data: bytes, at: int) -> bool:
    """Signatures and encrypted reasoning are long enough to hold any prefix by chance."""
    before = data[max(0, at - 40) : at]
    return _IN_BLOB.fullmatch(before) is not None and len(before.translate(None, b"/_-")) > 35


TOKEN_RULES = (Rule(b"(?:%s)[A-Za-z0-9_-]{5}" % b"|".join(prefix for _, prefix, _ in _PROVIDERS), _find_token),)
