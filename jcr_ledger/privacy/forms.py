"""What a secret looks like. The value is gone after redaction, so this is recorded then, to tell real from sample."""

from jcr_ledger.privacy.spans import any_of, pattern
from jcr_ledger.privacy.words import is_joined_name, is_wordy, pieces

# From the least likely to be real. `weak` is too short or too regular to be generated. `page` is a token
# that a web page is given against forged requests, which lapses by itself. `unnamed` is hexadecimal and
# stood alone, so it may be a digest or an id. Of a value's forms the first in the alphabet counts.
FORMS = ("sample", "default", "weak", "page", "words", "unnamed", "random")

# What images, tutorials and vendors ship with. Digits and signs at the end are ignored.
_DEFAULTS = frozenset(
    b"""admin administrator root toor user guest pass passwd password passw0rd p@ssw0rd p@ssword secret changeme
    changeit default postgres postgresql mysql mariadb mongo redis rabbitmq minio minioadmin elastic neo4j
    grafana keycloak airflow oracle docker vagrant ubuntu raspberry letmein qwerty hunter welcome abc local dev
    app""".split()
)
_SAMPLE_WORDS = frozenset(
    b"""test testing tests mock fake dummy example sample demo stub fixture placeholder your my here change changeme
    replace insert todo foo bar baz xxx not invalid bad wrong expired dev development local insecure some
    secret password pass token key apikey""".split()
)
_SAMPLE_MARK = pattern(
    any_of(
        rb"EXAMPLE|(?i:example|placeholder|redacted|changeme|your[-_]|(?:\A|[-_])(?:fake|dummy|mock)|deadbeef|x{5})",
        rb"\.\.\.|\*\*\*|\xe2\x80\xa6|\$\{|\{\{",
        # The token on jwt.io's front page, and the one in Supabase's local setup.
        rb"eyJzdWIiOiIxMjM0NTY3ODkw|eyJpc3MiOiJzdXBhYmFzZS1kZW1v",
    )
)
# Such as `wrongpassword1` and `myapp_dev_2024`, whose words are run together or too rare to be known.
_TYPED_SAMPLE = pattern(
    rb"(?:[a-z]*(?:password|passwd|secret)[a-z]*|(?:[a-z]+[_-])*(?:dev|test|local|demo)(?:[_-][a-z]+)*)[_-]?[0-9]{0,4}!?"
)
_IN_ORDER = pattern(rb"(?i:123456|234567|abcdef[g0-9]|abc123|a1b2c3|qwerty|asdf)|(.{1,4})\1{5}")
_OF_A_PAGE = pattern(
    rb"(?i:(?:[cx]srf[-_]?(?:middleware)?|authenticity_|requestverification)token"
    rb"\W{1,12}(?:(?:content|value)=\W{1,12})?$)"
)
# How much of what stands before a value is looked at.
CONTEXT = 64
_LEAST_RANDOM = 8
_JUDGED = 300


def form_of(value: bytes, *, is_key_file: bool = False, before: bytes = b"") -> str:
    """A key file is long and regular enough to hold any mark by chance."""
    if is_key_file:
        return "random" if len(value) >= 40 else "weak"
    value = value[:_JUDGED]
    if value.lower().rstrip(b"0123456789!@#$.") in _DEFAULTS:
        return "default"
    is_words = is_wordy(value) or is_joined_name(value)
    if _SAMPLE_MARK.search(value) or (is_words and not _SAMPLE_WORDS.isdisjoint(pieces(value))):
        return "sample"
    if _TYPED_SAMPLE.fullmatch(value):
        return "sample"
    if _IN_ORDER.search(value) or len(set(value)) < 5:
        return "weak"
    if _OF_A_PAGE.search(before):
        return "page"
    if is_words:
        return "words"
    return "random" if len(value) >= _LEAST_RANDOM else "weak"
