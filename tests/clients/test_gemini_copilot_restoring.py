"""`restore` puts a session of Gemini CLI or Copilot CLI where the client resumes it."""

import json
import shutil
from datetime import UTC, datetime

from copilot_sessions import Copilot
from gemini_sessions import Gemini

COUNTS = "SELECT human_prompts, tool_calls, subagents, rewritten, removed_steps FROM sessions"
SECRET = "ghp_" + "k3Jd8Qw2Lx9Vb4Nm7Rt5Yu1Zc6Hf0Pa8Se2G"


def gemini_session():
    session = Gemini()
    session.user(f"Log in with {SECRET}")
    helper = Gemini(parent=session)
    helper.user("Inspect it.")
    session.call("invoke_agent", {"prompt": "Inspect it."}, agentId=helper.id)
    return session, helper


def resume(session, path):
    """The client adds what the builder was told last."""
    with path.open("a", encoding="utf-8") as file:
        file.write(f"{json.dumps(session.records[-1])}\n")


def test_geminis_session_is_back_looks_recent_and_goes_on(jcr, home):
    session, helper = gemini_session()
    main, side = session.write(), helper.write()
    jcr("import")
    shutil.rmtree(home / ".gemini")
    assert f"gemini --resume {session.id}" in jcr("restore", "--missing", "--yes").output
    assert side.is_file() and (main.parents[1] / ".project_root").read_text() == "/srv/shop"
    updated = json.loads(main.read_bytes().splitlines()[-1])["$set"]["lastUpdated"]
    assert (datetime.now(UTC) - datetime.fromisoformat(updated)).days == 0
    session.user("Go on.")
    resume(session, main)
    assert jcr.json("import")["rewritten"] == []
    assert jcr.rows(COUNTS) == [(2, 1, 1, 0, 0)]


def test_geminis_document_comes_back_as_lines_in_a_folder_that_is_not_taken(jcr, home):
    session, helper = gemini_session()
    session.save(), helper.save()
    jcr("import")
    shutil.rmtree(home / ".gemini")
    (session.path().parents[1] / ".project_root").write_text("/srv/another/shop")
    jcr("restore", session.id)
    session.user("Go on.")
    resume(session, session.path("shop-1"))
    assert helper.path("shop-1").is_file() and jcr.json("import")["rewritten"] == []
    assert jcr.rows(COUNTS) == [(2, 1, 1, 0, 0)]


def test_copilots_session_is_back_is_listed_and_goes_on(jcr, home):
    session = Copilot().prompt(f"Log in with {SECRET}").run("make")
    path = session.write()
    jcr("import")
    shutil.rmtree(home / ".copilot")
    assert f"copilot --resume={session.id}" in jcr("restore", session.id).output
    assert 'cwd: "/srv/shop"' in path.with_name("workspace.yaml").read_text()
    resume(session.prompt("Go on."), path)
    assert jcr.json("import")["rewritten"] == []
    assert jcr.rows(COUNTS) == [(2, 1, 0, 0, 0)]


def test_no_digest_of_an_image_is_left_for_the_model(jcr, home):
    image = {"mimeType": "image/png", "data": "iVBORw0KGgo" + "Qk3x" * 40}
    gemini = Gemini()
    gemini.message("user", [{"text": "See this."}, {"inlineData": image}])
    gemini.message("user", [{"functionResponse": {"id": "1", "response": {}, "parts": [{"inlineData": image}]}}])
    copilot = Copilot().add("session.binary_asset", **image).prompt("See this.", attachments=[image])
    paths = gemini.write(), copilot.start("view", {"path": "a.png"}).end(binaryResultsForLlm=[image]).write()
    jcr("import")
    for path in paths:
        path.unlink()
    jcr("restore", "--missing", "--yes")
    for path in paths:
        assert "See this." in path.read_text() and "image/png" not in path.read_text()
    assert jcr.column("SELECT rewritten + removed_steps FROM sessions") == [0, 0]
