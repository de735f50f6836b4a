"""Redaction from end to end: what reaches the files under `JCR_HOME`, and the choices that change it."""

import json
from pathlib import Path

import pytest
from redaction_cases import ORDINARY, SENSITIVE, TOKENS
from transcripts import Claude, Codex

from jcr_ledger.compression import zstd
from jcr_ledger.importer.tasks import CHUNK_BYTES
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.privacy.redactor import Redactor

TOKEN, TOKEN_BODY = TOKENS["github"].text, TOKENS["github"].hidden[0]
RAW = ("--no-redact", "--i-understand-sensitive-data")


def everything_stored(jcr):
    files = [path.read_bytes() for path in jcr.folder.rglob("*") if path.is_file() and path.name != "config.toml"]
    chunks = [zstd.decompress(chunk) for chunk in jcr.column("SELECT data FROM chunks")]
    # A long value is split over pages of the file, so the rows are searched too.
    texts = [text.encode() for text in jcr.column("SELECT text FROM texts WHERE text IS NOT NULL")]
    return b"\n".join([*files, *chunks, *texts])


def leaked(jcr):
    stored = everything_stored(jcr)
    return [name for name, case in SENSITIVE.items() if any(value[:24].encode() in stored for value in case.hidden)]


def configure(jcr, text):
    jcr.folder.mkdir(parents=True, exist_ok=True)
    jcr.places.config.write_text(text, encoding="utf-8")


def write_in_every_position(texts):
    claude, codex, mcp = Claude(), Codex(), []
    child = claude.delegate("a1b2c3d", "look")
    for number, text in enumerate(texts):
        claude.prompt(text).say(text).run(text, f"first\n{text}").add("custom-title", customTitle=text)
        claude.call("mcp__db__query", **{text: [json.dumps({"nested": text})]}).result(toolUseResult={"stdout": text})
        claude.call(text, file_path=text).add("of-tomorrow", anything=text)
        child.run(text, text)
        codex.prompt(text).run(text, text).call("shell", command=["bash", "-lc", text])
        codex.result(json.dumps({"output": f"first\n{text}", "metadata": {"exit_code": 0}}))
        call = {
            "jsonrpc": "2.0",
            "id": number,
            "method": "tools/call",
            "params": {"name": "t", "arguments": {"a": text}},
        }
        mcp.append(json.dumps(call))
    torn = [json.dumps({"type": "user", "text": text}).removesuffix('"}') + "\n" for text in texts]
    with claude.write("in").open("a", encoding="utf-8") as file:
        file.writelines(torn)
    child.write("in").with_suffix(".meta.json").write_text(json.dumps({"description": texts}, indent=1))
    codex.write("in")
    Path("in/capture.jsonl").write_text("\n".join(mcp))
    Path("in/mcp.log").write_text(
        "".join(f"2026-03-02T09:00:00.000Z [db] [info] Message from client: {m}\n" for m in mcp)
    )
    Path("in", claude.id, "tool-results").mkdir()
    Path("in", claude.id, "tool-results", "out.txt").write_text("\n".join(texts), encoding="utf-8")


@pytest.mark.parametrize("policy", ["redacted", "digest-preview"])
def test_nothing_sensitive_reaches_any_file(jcr, policy):
    write_in_every_position([case.text for case in SENSITIVE.values()])
    report = jcr.json("import", "in", "--evidence-policy", policy)
    assert report["files"]["new"] == 7
    assert len(report["damaged"]) == len(SENSITIVE)
    assert leaked(jcr) == []
    jcr("verify")


def test_the_search_for_leaks_finds_them_when_redaction_is_off(jcr):
    write_in_every_position([case.text for case in SENSITIVE.values()])
    jcr("import", "in", *RAW)
    assert leaked(jcr) == list(SENSITIVE)
    jcr("verify")


def test_ordinary_code_is_stored_as_it_was(jcr):
    session = Claude()
    for text in ORDINARY:
        session.say(text)
    path = session.write()
    jcr("import", path)
    assert jcr.column("SELECT text FROM timeline WHERE intent = 'message' ORDER BY seq") == ORDINARY
    assert zstd.decompress(jcr.column("SELECT data FROM chunks")[0]) == path.read_bytes()


def test_names_of_files_folders_and_agents_are_redacted(jcr):
    session = Claude(cwd="/Users/annlee/shop").prompt("go")
    child = session.delegate(TOKEN, "look")
    for record in child.records:
        del record["agentId"]
    folder = f"projects/-Users-annlee-shop/{TOKEN}"
    session.write(folder)
    child.write(folder).with_suffix(".meta.json").write_text("{}")
    assert jcr.json("import", "projects")["files"]["new"] == 3
    assert b"annlee" not in everything_stored(jcr)
    assert TOKEN_BODY.encode() not in everything_stored(jcr)
    assert jcr.column("SELECT project FROM sessions") == ["/Users/[user]/shop"]


def test_standard_input_is_redacted(jcr):
    jcr("import", "-", input=b"".join(Claude().prompt(f"use {TOKEN}").lines()))
    assert jcr.column("SELECT text FROM timeline")[0].startswith("use [github-token:")
    assert TOKEN_BODY.encode() not in everything_stored(jcr)


def test_a_key_in_a_side_file_is_hidden_where_two_chunks_meet(jcr):
    session, key = Claude().prompt("go"), SENSITIVE["pkcs8"]
    folder = Path(session.id, "tool-results")
    folder.mkdir(parents=True)
    filler = "a line of output " * 60 + "\n"
    text = (filler * 3000)[: CHUNK_BYTES - 60] + "\n" + key.text + "\n" + filler * 2
    (folder / "out.txt").write_text(text)
    jcr("import", session.write())
    assert len(jcr.column("SELECT seq FROM snapshots WHERE format = 'side-file'")) == 2
    assert leaked(jcr) == []


def test_digest_only_keeps_no_text_and_still_counts(jcr):
    jcr(
        "import", Claude().prompt("the kestrel plan").run("cat kestrel.txt").write(), "--evidence-policy", "digest-only"
    )
    assert b"kestrel" not in everything_stored(jcr)
    assert b"/srv/shop" not in everything_stored(jcr)
    assert jcr.rows("SELECT tool, input, outcome, decided_by FROM tool_calls") == [("Bash", None, "ok", "human")]
    jcr("verify")


def test_digest_preview_keeps_only_the_start(jcr):
    configure(jcr, 'evidence = "digest-preview"')
    long = "word " * 100 + "kestrel"
    jcr("import", Claude().prompt(long).run(long, long).write())
    assert jcr.column("SELECT text FROM timeline WHERE intent = 'prompt'") == [long[:160]]
    assert jcr.column("SELECT json_valid(input) FROM tool_calls") == [1]
    assert jcr.column("SELECT count(*) FROM chunks") == [0]
    assert b"kestrel" not in everything_stored(jcr)
    jcr("verify")


@pytest.mark.parametrize("options", [RAW[:1], ("--evidence-policy", "allow-raw"), ("--raw-field", "command", RAW[1])])
def test_raw_text_takes_both_flags(jcr, options):
    assert "--i-understand-sensitive-data" in jcr("import", Claude().prompt(TOKEN).write(), *options, exits=2).output
    assert not jcr.ledger.exists()


@pytest.mark.parametrize("field", ["command", "input"])
def test_only_a_named_field_stays_raw(jcr, field):
    configure(jcr, "redaction.patterns = ['kestrel']")
    said = f"kestrel {TOKEN} /home/annlee"
    jcr("import", Claude(cwd="/srv/kestrel").prompt(said).run(said, said).write(), *RAW, "--raw-field", field)
    assert jcr.column("SELECT input ->> 'command' FROM tool_calls") == [said]
    kept = zstd.decompress(jcr.column("SELECT data FROM chunks")[0])
    assert [kept.count(word.encode()) for word in ("kestrel", TOKEN, "annlee")] == [1, 1, 1]
    jcr("verify")


def test_own_patterns_apply_in_every_position(jcr):
    configure(jcr, "[redaction.patterns]\nproject = '(?i)\\bkestrel\\b'\nbadge = '^badge \"(\\w+)\"$'\n")
    write_in_every_position(["Kestrel is late", "plan\nkestrel", 'a\nbadge "zq81zq"\nb'])
    torn = Path("in", Claude().file_name)
    torn.write_bytes(torn.read_bytes().rpartition(b"\n{")[0] + b"\n")
    Path("in", Claude().id, "tool-results", "code.txt").write_text('x = {"a": 1}  # for kestrel\n')
    jcr("import", "in")
    stored = everything_stored(jcr).lower()
    assert b"kestrel" not in stored
    assert b"zq81zq" not in stored
    assert any('badge "[badge:' in text for text in jcr.column("SELECT text FROM timeline WHERE intent = 'prompt'"))
    jcr("verify")


def test_a_broad_pattern_hides_numbers_and_leaves_ids_and_counts(jcr):
    configure(jcr, "redaction.patterns = ['\\d{3,}']")
    session = Claude().prompt("go").call("Pay", account=80412297).result("paid 80412297")
    jcr("import", session.write())
    assert b"80412297" not in everything_stored(jcr)
    assert jcr.rows("SELECT session_id, call_id, outcome FROM tool_calls") == [(session.id, session.last_call, "ok")]
    assert jcr.column("SELECT input_tokens FROM token_usage") == [100]


def test_a_greedy_pattern_leaves_nested_arguments_whole(jcr):
    configure(jcr, "redaction.patterns = ['ticket=\\S+']")
    jcr("import", Codex().prompt("go").run("close ticket=T-1").write())
    assert jcr.column("SELECT input ->> 'cmd' FROM tool_calls")[0].startswith("close [custom:")


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("redaction.patterns = ['(']", "missing )"),
        ("redaction.patterns = ['(?<=a)b']", "RE2"),
        ("redaction.patterns = ['a*']", "matches empty text"),
        ('redaction.patterns = ["\\bkestrel"]', "single quotes"),
        ("redaction.patterns = {'Big Name' = 'a'}", "lower-case"),
        ("redaction.patern = ['a']", "patern"),
        ("evidence = 'allow-raw'", "expected digest-only"),
        ("evidence = ", "config.toml"),
    ],
)
def test_a_faulty_config_file_stops_the_import(jcr, config, cause):
    configure(jcr, config)
    assert cause in jcr("import", Claude().prompt("go").write(), exits=2).output
    assert not jcr.ledger.exists()


def test_a_config_file_saved_on_windows_is_read(jcr):
    Path("own.toml").write_bytes("\ufeff[redaction]\r\npatterns = ['Müller']\r\n".encode())
    jcr("import", Claude().prompt("ask Müller").write(), "--config", "own.toml")
    assert jcr.column("SELECT text FROM timeline")[0].startswith("ask [custom:")


def test_real_transcripts_stay_json_and_a_second_pass_changes_nothing(data):
    redactor = Redactor(b"k" * 32, Privacy())
    changed = 0
    for path in (data / "corpus").rglob("*.jsonl"):
        raw = path.read_bytes()
        once, findings = redactor.redact(raw)
        assert redactor.redact(once) == (once, []), path
        before, after = raw.split(b"\n"), once.split(b"\n")
        assert len(before) == len(after)
        for line in {finding.line for finding in findings}:
            assert json.loads(after[line]).get("uuid") == json.loads(before[line]).get("uuid")
            changed += 1
    assert changed
