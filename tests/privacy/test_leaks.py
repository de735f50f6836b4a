"""No secret gets through by its characters or by its layout."""

import json
import random
import string

import pytest
from redaction_layouts import DRESSINGS, LAYOUTS

from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.privacy.redactor import Redactor

REDACTOR = Redactor(None, Privacy())
KEYED = Redactor(b"k" * 32, Privacy())
ALNUM = string.ascii_letters + string.digits

WRAPPINGS = {
    "file": str,
    "output": lambda text: json.dumps({"text": text}),
    "nested": lambda text: json.dumps({"output": json.dumps({"text": text})}),
    "patch": lambda text: json.dumps({"lines": text.split("\n")}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_secret_is_hidden_in_each_layout_however_a_tool_shows_it(layout):
    chance = random.Random(layout)
    for dressing, dress in DRESSINGS.items():
        for wrapping, wrap in WRAPPINGS.items():
            if dressing == "coloured words" and ":§" in layout.replace("$apr1$", "") and "curl" not in layout:
                continue
            value = "".join(chance.choices(ALNUM, k=15)) + "7"
            redacted = KEYED.redact_text(wrap(dress(layout.replace("§", value))))
            assert value[:6] not in redacted, (dressing, wrapping)
            assert value[-6:] not in redacted, (dressing, wrapping)
            assert KEYED.redact_text(redacted) == redacted, (dressing, wrapping)
            assert wrapping == "file" or json.loads(redacted)


ALPHABETS = {
    "aws": (ALNUM + "+/", 40),
    "django": (string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", 50),
    "url-safe": (ALNUM + "-_", 22),
    "hexadecimal": ("0123456789abcdef", 32),
    "letters": (string.ascii_letters, 16),
    "lower case": (string.ascii_lowercase, 16),
    "password manager": (ALNUM + "!@#$%^&*", 12),
    "printable": (ALNUM + string.punctuation, 12),
    "brackets": (ALNUM + "()[]{}<>", 16),
}
SETTINGS = [
    "[default]\naws_secret_access_key = §\n",
    "db:\n  password: §\n  port: 5432",
    "SECRET_KEY = '§'",
    "SECRET_KEY=§\nDEBUG=1",
    "[db]\n  password = §\n",
    '{"password": "§"}',
    "- name: DB_PASSWORD\n  value: §",
    "deploy --password '§' --yes",
]


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("alphabet", ALPHABETS)
def test_no_random_value_leaks(alphabet, setting):
    letters, length = ALPHABETS[alphabet]
    if (quote := setting[setting.index("§") - 1]) in "'\"":
        letters = letters.replace(quote, "").replace("\\", "")
    chance = random.Random(alphabet + setting)
    values = ["".join(chance.choices(letters, k=length)) for _ in range(200)]
    lines = REDACTOR.redact_text("\n".join(json.dumps(setting.replace("§", value)) for value in values)).split("\n")
    kept = zip(values, map(json.loads, lines), strict=True)
    assert [value for value, text in kept if value[:4] in text or value[-4:] in text] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("DB_PASSWORD=correct horse battery\nA=1", "DB_PASSWORD=[secret]\nA=1"),
        ("DB_PASSWORD=correct horse # old", "DB_PASSWORD=[secret] # old"),
        ("password: correct horse battery", "password: [secret]"),
        ("DB_PASSWORD=swordfish make deploy", "DB_PASSWORD=[secret] make deploy"),
        ("[db]\n    password = swordfish", "[db]\n    password = [secret]"),
        ("aws_secret_access_key = /k8Zq/" + "x3Tw" * 8, "aws_secret_access_key = [secret]"),
        ("AK" + "IAIOSF0DNN7QWERTY2,wJalrXUtnFEMI/K7MDENG/bPxRfiCYzq81KdmWx3", "[aws-key],[secret]"),
        ("密码\N{FULLWIDTH COLON}k3Jq9ZxT", "密码\N{FULLWIDTH COLON}[secret]"),
        (
            "user,password,role\nann,k3Jq9ZxT,admin\nbob,Summer2024!,user",
            "user,password,role\nann,[secret],admin\nbob,[secret],user",
        ),
        ('getenv(\n  "DB_PASSWORD",\n  "swordfish",\n)', 'getenv(\n  "DB_PASSWORD",\n  "[secret]",\n)'),
        ("Contraseña: dONkMXqKZmiCTnPDz", "Contraseña: [secret]"),
        ("Unseal Key 1: cjWYPKgUIWnAIsIqeWecjWYPK", "Unseal Key 1: [secret]"),
        ("PASSWORD='it'\\''s-k3pt' ./run", "PASSWORD='[secret]' ./run"),
    ],
)
def test_the_whole_value_goes_and_no_more(text, expected):
    assert REDACTOR.redact_text(text) == expected


def test_what_older_rules_left_after_a_placeholder_goes_and_the_placeholder_stays():
    once = KEYED.redact_text("DB_PASSWORD=[secret:0a1b2c] horse battery\npassword: [secret:0a1b2c]'q8$z")
    assert "horse" not in once
    assert "q8$z" not in once
    assert once.count("[secret:0a1b2c]") == 2
    assert KEYED.redact_text(once) == once
