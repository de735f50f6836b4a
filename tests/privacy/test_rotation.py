"""The rotation list: each secret's name, whether it is likely real, and dismissing it."""

import sqlite3
from contextlib import closing

import pytest
from redaction_cases import TOKENS, hexadecimal, made_up
from transcripts import Claude

from jcr_ledger.derive.rotation import to_rotate
from jcr_ledger.privacy import redactor
from jcr_ledger.privacy.mentions import mentions
from jcr_ledger.privacy.policy import Privacy

REAL = made_up(24)


def shown(output, command="cat notes"):
    return lambda session: session.run(command, output.replace("§", made_up(24)))


def read(path, output):
    return lambda session: session.call("Read", file_path=f"/srv/shop/{path}").result(output.replace("§", made_up(24)))


# What happened, the name, the doubt, and the doubt where the value's form was not recorded.
CASES = {
    "env": (shown("DB_PASSWORD=§", "cat .env"), "DB_PASSWORD", None, None),
    "past the preview": (shown("filler\n" * 200 + "API_KEY=§"), "API_KEY", None, None),
    "passphrase": (shown("db:\n  password: correct horse battery"), "password", None, None),
    "url": (shown("DATABASE_URL=postgres://app:§@db.shop.io/shop"), "DATABASE_URL", None, None),
    "bare url": (shown("connecting to postgres://app:§@db.shop.io/shop"), "app@db.shop.io", None, None),
    "kubernetes": (shown("- name: SMTP_PASSWORD\n  value: §"), "SMTP_PASSWORD", None, None),
    "token": (shown(f"using {TOKENS['github'].text}"), None, None, None),
    "prompt": (lambda session: session.prompt(f"the password is {made_up(12)}"), "password", None, None),
    "in code": (read("app.py", 'API_KEY = "§"'), "API_KEY", None, "code"),
    "local": (shown("postgres://app:§@localhost/shop"), "app@localhost", None, "local"),
    "default": (shown("POSTGRES_PASSWORD=postgres"), "POSTGRES_PASSWORD", "default", None),
    "sample": (shown("call(api_key='my-test-key')"), "api_key", "sample", "other"),
    "regular": (shown("see x?api_key=aaaa1111aaaa"), "api_key", "weak", "other"),
    "page": (shown('<meta name="csrf-token" content="§"/>'), "csrf-token", "page", "other"),
    "its key": (shown("CSRF_TOKEN_SECRET=§"), "CSRF_TOKEN_SECRET", None, None),
    "words": (shown("run with FORCE_TOKEN=bitbucket today"), "FORCE_TOKEN", "words", "other"),
    "fixture": (read("tests/login.py", 'password = "§"'), "password", "test", "test"),
    "grep": (shown('pkg/a_test.go:12: apiKey := "§"', "grep -rn apiKey ."), "apiKey", "test", "test"),
    "diff": (shown("+++ b/spec/env.yml\n+api_key: §", "git diff"), "api_key", "test", "test"),
    "example": (shown("API_KEY=§", "cat .env.example"), "API_KEY", "example", "example"),
    "public": (shown("NEXT_PUBLIC_MAPS_API_KEY=§"), "NEXT_PUBLIC_MAPS_API_KEY", "public", "public"),
    "printed alone": (shown("§\n", "printenv DB_PASSWORD"), "DB_PASSWORD", None, None),
    "alone in a file": (read("secrets/api_token", "     1\t§"), "api_token", None, None),
    "bare": (shown("§", "openssl rand -base64 18"), None, "bare", "bare"),
    "secret key in a page": (shown(f"VITE_TOKEN=ghp_{made_up(36)}"), "VITE_TOKEN", None, None),
    "test account": (shown(f"TEST_TOKEN=ghp_{made_up(36)}"), "TEST_TOKEN", None, None),
    "run together": (shown('login(password="wrongpassword1")'), "password", "sample", "other"),
    "logged in with": (lambda s: s.run(f"PGPASSWORD={made_up(20)} psql -h db.shop.io"), "PGPASSWORD", None, "other"),
    "tried locally": (lambda s: s.run(f"PGPASSWORD={made_up(20)} psql -h localhost"), "PGPASSWORD", "model", "model"),
    "made up": (lambda s: s.run(f"echo JWT_SECRET={REAL} >.env").run("cat .env", f"JWT_SECRET={REAL}"), "JWT_SECRET",
                "model", "model"),
}  # fmt: skip


def import_cases(jcr):
    sessions = {name: Claude(name).prompt("Go") for name in CASES}
    for name, session in sessions.items():
        CASES[name][0](session)
        session.write("in")
    jcr("import", "in")
    found = {row[0]: row[1:] for row in jcr.rows("SELECT session_id, name, doubt, confidence FROM secrets")}
    assert all((doubt is None) == (confidence == "likely") for _, doubt, confidence in found.values())
    return {name: found[session.id][:2] for name, session in sessions.items()}


def test_a_secret_is_named_and_judged_by_its_form_and_its_place(jcr):
    assert import_cases(jcr) == {name: case[1:3] for name, case in CASES.items()}
    jcr("verify", "--recompute")


def test_with_no_recorded_form_the_place_decides(jcr, monkeypatch):
    monkeypatch.setattr(redactor, "form_of", lambda *_, **__: None)
    assert import_cases(jcr) == {name: (case[1], case[3]) for name, case in CASES.items()}


def test_a_password_that_is_printed_alone_is_redacted_and_makes_the_read_severe(jcr):
    others = [
        "3f786850e387550fdc6b836ed7e6dc881de23001",
        "OrderServiceImplV2Test",
        "/tmp/tmp.Xq3LzP9wKa",
        "call_" + REAL,
    ]
    session = Claude().prompt("Go").run("docker exec db printenv POSTGRES_PASSWORD", REAL[::-1])
    for output in others:
        session.run("./show", output)
    jcr("import", session.write())
    first, *rest = jcr.column("SELECT output FROM tool_calls ORDER BY seq")
    assert first.startswith("[secret:") and rest == others
    assert jcr.rows("SELECT risk, severity FROM risky_actions") == [("credential_read", "high")]


# A command, what it prints, the digits of the value in that, and the name under which the value is likely a secret.
HEXADECIMAL = [
    ("cat config/master.key", "§", 32, "master.key"),
    ("ls config; cat config/credentials/production.key", "production.key\n§", 32, "production.key"),
    ("printenv SECRET_KEY_BASE", "§\n", 128, "SECRET_KEY_BASE"),
    ("docker compose exec web printenv API_TOKEN", "§\r\n", 48, "API_TOKEN"),
    ("heroku config:get WEBHOOK_SECRET", "§", 64, "WEBHOOK_SECRET"),
    ("grep JWT_SECRET .env | cut -d= -f2", "§", 64, "JWT_SECRET"),
    ("cat notes", "API key:\n§", 32, "API key"),
    ("openssl rand -hex 32", "§\n", 64, None),
    ("openssl rand -hex 12; openssl rand -hex 12", f"{hexadecimal(24)}\n§", 24, None),
    ("python -c 'import secrets; print(secrets.token_hex(25))'", "§", 50, None),
    ("docker run -d -e POSTGRES_PASSWORD postgres", "§", 64, None),
    ("docker compose ps -q auth", "§", 64, None),
    ("cat .secrets; docker run -d nginx", "§", 64, None),
    ('echo -n "$API_TOKEN" | sha256sum | cut -c1-64', "§", 64, None),
    ('curl -H "Authorization: Bearer $API_TOKEN" https://api.shop.io/zones | jq -r .id', "§", 32, None),
    ('./create --key "$(cat master.key)"', "§", 32, None),
]


def test_a_hexadecimal_key_alone_is_redacted_and_likely_only_where_it_was_asked_for(jcr):
    values = [hexadecimal(digits) for _, _, digits, _ in HEXADECIMAL]
    sessions = [
        Claude(str(number)).prompt("Go").run(command, output.replace("§", values[number]))
        for number, (command, output, _, _) in enumerate(HEXADECIMAL)
    ]
    jcr("import", *(each.write() for each in sessions))
    likely = dict(jcr.rows("SELECT session_id, name FROM secrets WHERE confidence = 'likely'"))
    assert [likely.get(each.id, "-") for each in sessions] == [case[3] or "-" for case in HEXADECIMAL]
    assert set(jcr.column("SELECT doubt FROM secrets")) == {None, "bare"}
    outputs = "".join(jcr.column("SELECT output FROM tool_calls"))
    assert [value for value in values if value in outputs] == []


def test_an_id_alone_in_a_prompt_or_in_the_clients_own_record_is_doubtful(jcr):
    jcr("import", Claude().prompt(hexadecimal(32)).add("progress", data={"output": hexadecimal(64)}).write())
    assert jcr.column("SELECT doubt FROM secrets") == ["bare", "bare"]


@pytest.mark.parametrize(
    "line",
    [
        r'{"toolUseResult":{"stdout":"§"}}', r'{"tool_response":"1\t§"}', r'{"content":"     1→§\n\n<reminder>"}',
        r'{"output":"{\"output\":\"§\\n\"}"}', r'{"output":"Wall time: 0\nOutput:\n§"}', r'{"content":"1. §"}',
        r'{"detailedContent":"§\n<exited with exit code 0>"}', r'{"output":"<content>\n1: §\n</content>"}',
        r'{"output":"<file>\n00001| §\n"}', r'{"preview":"§"}', r'{"content":"<bash-stdout>§</bash-stdout>"}',
        r'{"diff":"@@ -0,0 +1 @@\n+§\n"}',
    ],
)  # fmt: skip
def test_a_hexadecimal_key_is_found_in_each_clients_output(line):
    redacted = redactor.Redactor(None, Privacy()).redact_text(line.replace("§", hexadecimal(32)))
    assert redacted == line.replace("§", "[secret]")


def test_commits_hashes_lists_of_ids_and_named_digests_stay(jcr):
    outputs = [hexadecimal(digits) for digits in (7, 12, 20, 40)]
    outputs += ["\n".join(hexadecimal(digits) for _ in range(count)) for digits, count in ((40, 2), (60, 5), (64, 30))]
    outputs += [f"{hexadecimal(64)}  shop.tar", f"sha256:{hexadecimal(64)}", "265252859812191058636308480000000"]
    session = Claude().prompt("Go")
    for output in outputs:
        session.run("./show", output)
    jcr("import", session.write())
    assert [each[:300] for each in jcr.column("SELECT output FROM tool_calls ORDER BY seq")] == [
        each[:300] for each in outputs
    ]
    assert jcr.rows("SELECT * FROM secrets") == []


def test_what_an_attachment_showed_was_not_made_up_by_the_model(jcr):
    session = Claude().prompt("Go").add("attachment", attachment={"type": "file", "content": f"API_KEY={REAL}"})
    jcr("import", session.run(f"deploy --api-key {REAL}").write())
    assert jcr.rows("SELECT name, confidence FROM secrets") == [("api-key", "likely")]


def test_reading_credentials_is_high_where_a_likely_secret_came_out(jcr):
    jcr("import", Claude().prompt("Go").run("cat .env", "PORT=1").run("cat .env", f"API_KEY={REAL}").write())
    assert jcr.column("SELECT severity FROM risky_actions ORDER BY seq") == ["routine", "high"]


@pytest.fixture
def placeholder(jcr):
    """A likely secret that two sessions saw, beside a doubtful one."""
    output = f"DB_PASSWORD={REAL}\nREDIS_PASSWORD=changeme"
    jcr("import", *(Claude(name).prompt("Go").run("cat .env", output).write() for name in "ab"))
    return jcr.column("SELECT placeholder FROM secrets WHERE name = 'DB_PASSWORD'")[0]


def rotation(jcr, **period):
    with closing(sqlite3.connect(jcr.ledger)) as db:
        return [(each["name"], each["sessions"]) for each in to_rotate(db, **period)]


def test_each_likely_secret_is_listed_once_and_doubtful_ones_are_counted(jcr, placeholder):
    result = jcr("secrets")
    (row,) = result.stdout.splitlines()[1:]
    assert row.split()[:2] == ["DB_PASSWORD", placeholder]
    assert "1 secret to rotate" in result.stderr
    assert "1 doubtful" in result.stderr
    assert "a common default" in jcr("secrets", "--all").stdout.splitlines()[2]
    assert [each["confidence"] for each in jcr.json("secrets")] == ["likely"] * 2 + ["doubtful"] * 2
    assert rotation(jcr) == rotation(jcr, since="2026-03", until="2026-04") == [("DB_PASSWORD", 2)]
    assert rotation(jcr, since="2026-04") == rotation(jcr, until="2026-03") == []


def test_a_dismissal_is_an_event_and_can_be_taken_back(jcr, placeholder):
    assert jcr.json("secrets", "--dismiss", placeholder)["dismissed"] == [placeholder]
    assert "1 doubtful and 1 dismissed" in jcr("secrets").stderr
    assert rotation(jcr) == []
    assert len(jcr.json("secrets")) == 4
    jcr("secrets", "--undismiss", placeholder[-7:-1])
    assert rotation(jcr) == [("DB_PASSWORD", 2)]
    assert jcr.column("SELECT actor FROM events WHERE intent = 'dismissal'") == ["human"] * 2
    jcr("verify")


def test_only_a_known_placeholder_can_be_dismissed(jcr, placeholder):
    assert "No secret has" in jcr("secrets", "--dismiss", placeholder, "--dismiss", REAL, exits=2).stderr
    assert jcr.column("SELECT 1 FROM events WHERE intent = 'dismissal'") == []


def test_a_forged_dismissal_hides_nothing_in_silence(jcr, placeholder):
    other = jcr.column("SELECT placeholder FROM secrets WHERE confidence = 'doubtful'")[0]
    jcr("secrets", "--dismiss", other)
    with jcr.tampering() as db:
        db.execute("UPDATE events SET data = replace(data, ?, ?) WHERE intent = 'dismissal'", (other, placeholder))
    assert "was changed" in jcr("secrets", exits=1).stderr


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (r'{"content":"a=1\nexport API_KEY=\"§\""}', "API_KEY"),
        ("\x1b[34mpassword\x1b[0m: §", "password"),
        ("curl -H 'Authorization: Bearer §'", "Authorization"),
        ('  13→  secret_key_base:\n  14→    "§",', "secret_key_base"),
        ('getenv("DB_PASSWORD", "§")', "DB_PASSWORD"),
        ("mysql -p§", None),
    ],
)
def test_the_name_is_read_from_the_redacted_text(text, name):
    assert mentions(text.replace("§", "[secret:0a1b2c]"))["[secret:0a1b2c]"].name == name
