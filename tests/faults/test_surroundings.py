"""A full disk, a read-only folder, an ASCII locale, and several programs at once."""

import os
import shutil
import subprocess
import urllib.request
from pathlib import Path

import pytest
from faults.killing import EAGER, write_transcripts
from histories import views, write_shop
from transcripts import Claude

pytestmark = pytest.mark.skipif(os.name == "nt", reason="these use POSIX limits and modes")


@pytest.fixture(scope="module")
def transcripts(tmp_path_factory):
    write_transcripts(folder := tmp_path_factory.mktemp("transcripts"))
    return folder


@pytest.fixture(scope="module")
def undisturbed(new_jcr, transcripts):
    jcr = new_jcr()
    jcr("import", transcripts)
    return views(jcr)


def fails_clearly(process):
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 2 and "Traceback" not in errors, errors
    return errors


@pytest.mark.parametrize("room", [10, 40_000, 300_000, 600_000])
def test_a_full_disk(jcr, transcripts, undisturbed, room):
    import resource

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    jcr("import", write_shop())
    assert str(jcr.folder) in fails_clearly(jcr.start("import", transcripts, preexec_fn=fill_up))
    jcr("verify")
    jcr("import", transcripts)
    assert views(jcr) == undisturbed


def test_a_read_only_folder(jcr, transcripts, undisturbed):
    jcr("import", write_shop())
    if os.geteuid() == 0:
        # Root ignores file modes, unless it gives that right up.
        without_rights = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
        if not shutil.which("setpriv") or subprocess.run([*without_rights, "true"], check=False).returncode:
            pytest.skip("root cannot be made to obey file modes here")
        jcr.command = (*without_rights, *jcr.command)
    paths = [jcr.folder, *jcr.folder.rglob("*")]
    for path in paths:
        path.chmod(0o500 if path.is_dir() else 0o400)

    assert str(jcr.folder) in fails_clearly(jcr.start("import", transcripts))
    assert jcr.start("verify").communicate()[0].startswith("anchored")

    for path in paths:
        path.chmod(0o700 if path.is_dir() else 0o600)
    jcr("import", transcripts)
    assert views(jcr) == undisturbed


def test_redirected_output_is_utf_8_under_an_ansi_code_page(jcr, monkeypatch):
    jcr("import", Claude().prompt("Go").run("rm -rf 日本").write())
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    for arguments in (["query", "SELECT input FROM tool_calls", "--csv"], ["replay", "last"]):
        assert "rm -rf 日本" in jcr.start(*arguments, encoding="utf-8").communicate(timeout=60)[0]


def test_a_locale_that_is_not_utf_8(jcr, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)

    def printed(*arguments):
        process = jcr.start(*arguments, encoding="utf-8")
        output, errors = process.communicate(timeout=60)
        assert process.returncode == 0, errors
        return output

    folder = os.fsdecode("café".encode())
    printed("import", Claude().prompt("Déjà vu 日本").run("ls café").write(folder).parent)
    assert jcr.column("SELECT title FROM sessions") == ["Déjà vu 日本"]
    assert "vu" in printed("list") and "ls caf" in printed("replay", "last")
    printed("export", "last", "-o", "session.html")
    assert "Déjà vu 日本" in Path("session.html").read_text("utf-8")
    Path("kept.checkpoint").write_text(printed("checkpoint"), "utf-8")
    assert printed("verify", "--checkpoint", "kept.checkpoint").startswith("anchored")


def test_four_writers_a_verifier_and_a_server_at_once(jcr, transcripts, undisturbed):
    Path("eager.py").write_text(EAGER)
    jcr("import", write_shop())
    server = jcr.start("serve", "--no-open", "--port", 0)
    try:
        url = server.stdout.readline().strip().replace("/?", "/ledger/sessions.json?")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        files = sorted(transcripts.glob("*.jsonl"))
        writers = [jcr.start("import", *files[at::3], script="eager.py") for at in range(3)]
        writers.append(jcr.start("import", transcripts, script="eager.py"))
        while any(writer.poll() is None for writer in writers):
            jcr("verify")
            with direct.open(url) as response:
                assert response.status == 200
        assert [writer.returncode for writer in writers] == [0] * 4
    finally:
        server.terminate()
        server.wait()
    jcr("verify")
    assert views(jcr) == undisturbed
