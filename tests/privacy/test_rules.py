"""What is hidden and what is left, in each wrapping that a transcript can give a text."""

import json

import pytest
from redaction_cases import ORDINARY, SENSITIVE, TOKENS, hexadecimal, made_up

from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.privacy.redactor import Redactor

REDACTOR = Redactor(b"k" * 32, Privacy())


def redact(text):
    return REDACTOR.redact(text.encode())[0].decode()


def record(text, **options):
    return json.dumps({"text": text, "id": "kept"}, **{"ensure_ascii": False} | options)


def as_dotnet_writes(text):
    escaped = "".join(f"\\u{ord(letter):04X}" if letter in "\"'+<>&`" else json.dumps(letter)[1:-1] for letter in text)
    return '{"text":"' + escaped + '","id":"kept"}'


# Each wraps a text, and says how many times JSON must be decoded to get it back.
WRAPPINGS = {
    "plain": (str, 0),
    "json": (record, 1),
    "after a line break": (lambda text: record(f"output\n{text}\nmore"), 1),
    "after a tab": (lambda text: record(f"12\t{text}"), 1),
    "after a colour code": (lambda text: record(f"\x1b[32m{text}\x1b[0m"), 1),
    "after a nul": (lambda text: record(f"x\0{text}"), 1),
    "ascii json": (lambda text: record(f"→{text}", ensure_ascii=True), 1),
    "escaped slashes": (lambda text: record(text).replace("/", "\\/"), 1),
    "dotnet json": (as_dotnet_writes, 1),
    "nested": (lambda text: record(record(f"output\n{text}")), 2),
    "nested twice": (lambda text: record(record(record(f"output\n{text}"))), 3),
    "torn": (lambda text: record(text).removesuffix('", "id": "kept"}'), 0),
}


def unwrap(text, depth):
    for _ in range(depth):
        fields = json.loads(text)
        assert fields["id"] == "kept"
        text = fields["text"]
    return text


def pieces_of(value, length=6):
    return {value[at : at + length] for at in range(0, max(1, len(value) - length + 1), 1 + len(value) // 100)}


@pytest.mark.parametrize("name", SENSITIVE)
def test_sensitive_text_is_hidden_in_every_wrapping(name):
    case = SENSITIVE[name]
    for wrapping, (wrap, depth) in WRAPPINGS.items():
        redacted = redact(wrap(case.text))
        text = unwrap(redacted, depth)
        assert f"[{case.kind}" in text, (wrapping, text[:200])
        left = [piece for value in case.hidden for piece in pieces_of(value) if piece in text]
        assert not left, (wrapping, text[:200])
        assert redact(redacted) == redacted, wrapping


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_text_is_unharmed_in_every_wrapping(text):
    for wrapping, (wrap, depth) in WRAPPINGS.items():
        assert unwrap(redact(wrap(text)), depth) == unwrap(wrap(text), depth), wrapping


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://app:swordfish@db.example.com/shop", "postgres://app:[secret]@db.example.com/shop"),
        ("PGPASSWORD=swordfish psql -h db && ls", "PGPASSWORD=[secret] psql -h db && ls"),
        ("PGPASSWORD=sw0rdfish;rm -rf build", "PGPASSWORD=[secret];rm -rf build"),
        ("a?api_key=k3y4k3y5k3y6&page=2", "a?api_key=[secret]&page=2"),
        ('f(password="swordfish", port=1)', 'f(password="[secret]", port=1)'),
        ('{"password": 80412297, "port": 1}', '{"password": "[secret]", "port": 1}'),
        ("curl -u ann@postbox.net:sw0rdfish x", "curl -u [email]:[secret] x"),
        ("/Users/ann/shop/home/a.py", "/Users/[user]/shop/home/a.py"),
        ("-Users-ann-work-shop", "-Users-[user]-work-shop"),
        ("-rw-r--r-- 1 ann staff 12 Mar  2 a.py", "-rw-r--r-- 1 [user] staff 12 Mar  2 a.py"),
    ],
)
def test_only_the_value_goes(text, expected):
    assert Redactor(None, Privacy()).redact_text(text) == expected


def test_a_value_has_one_placeholder_wherever_it_stands():
    value = made_up(10) + "/é" + made_up(10)
    texts = (f"DB_PASSWORD={value}", f"deploy --password '{value}'", json.dumps({"secret": value}))
    lines = "\n".join(wrap(text) for text in texts for wrap, _ in WRAPPINGS.values())
    _, findings = REDACTOR.redact(lines.encode())
    assert len(findings) == len(texts) * len(WRAPPINGS)
    assert len({finding.placeholder for finding in findings}) == 1


def test_a_token_keeps_its_kind_under_a_secret_name():
    token = TOKENS["github"].text
    assert redact(f"GITHUB_TOKEN={token}") == f"GITHUB_TOKEN={redact(token)}"


def test_placeholders_differ_by_value_and_by_key():
    first, second = (f"API_KEY={hexadecimal(32)}" for _ in range(2))
    assert len({redact(first), redact(second), Redactor(b"x" * 32, Privacy()).redact_text(first)}) == 3


def test_findings_name_their_line():
    _, findings = REDACTOR.redact(f"a\n{TOKENS['aws'].text}\n\nb {TOKENS['jwt'].text}\n".encode())
    assert [(finding.kind, finding.line) for finding in findings] == [("aws-key", 1), ("jwt", 3)]


@pytest.mark.parametrize(
    "template", ['{"type":"base64","data":"§"}', '{"image_url":"data:image/png;base64,§"}', '{"file":{"base64":"§"}}']
)
def test_media_becomes_a_digest_and_a_size(template):
    redacted = redact(template.replace("§", "iVBORw0K" + made_up(3992)))
    assert "[media sha256:" in redacted
    assert " 3000 bytes]" in redacted
    assert len(redacted) < 150


def test_a_prefix_by_chance_in_a_signature_is_left():
    line = json.dumps({"signature": made_up(200) + "/" + TOKENS["google"].text + made_up(200)})
    assert redact(line) == line


@pytest.mark.parametrize(
    ("before", "is_code"), [("", 0), ("7\t", 0), ("    ", 1), ("\t", 1), ("user.", 1), ("let ", 1)]
)
def test_a_bare_word_is_a_password_in_a_settings_file_but_not_in_code(before, is_code):
    text = f"port = 1\n{before}password = swordfish\nport = 3306"
    for wrapping in ("plain", "json", "nested"):
        assert ("swordfish" in redact(WRAPPINGS[wrapping][0](text))) == is_code, wrapping


def test_a_login_keeps_its_host_and_a_mailbox_does_not():
    assert redact("ssh -p 22 ann@db.example.com ls") == "ssh -p 22 [user]@db.example.com ls"
    assert redact("scp a.txt ann@db.example.com:/srv") == "scp a.txt [user]@db.example.com:/srv"
    assert "postbox.net" not in redact("ssh-keygen -C ann@postbox.net")


@pytest.mark.parametrize(("value", "is_kept"), [("my-" + "secret-value", False), ("identifier", True), ("utf8", True)])
def test_a_field_named_token_may_be_a_lexers(value, is_kept):
    assert (value in redact(json.dumps({"token": value}))) == is_kept
