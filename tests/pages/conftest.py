"""A real Datasette and a real server process, over small ledgers."""

import asyncio
import shutil
from contextlib import contextmanager
from functools import cache

import pytest
from datasette.app import Datasette
from transcripts import Claude

from datasette_plugins.server import make_datasette
from jcr_ledger.places import shipped

ATTACKS = [
    "<script>window.attacked = 1</script>",
    '"><img src=x onerror="window.attacked = 1">',
    "</template></pre></title></svg></option><svg onload='window.attacked = 1'>",
    "[click me](javascript:window.attacked=1) <javascript:window.attacked=1>",
    "![pixel](http://127.0.0.1:9/pixel.png)",
    "<style>body { display: none }</style><meta http-equiv=refresh content='0;url=/gone'>",
    "{{ 7 * 191 }} \x1b]0;title\x07 \u202egnp.exe",
    "```\n````\n<b>out of the fence</b>",
    "| a | b |\n|:-:|--:|\n| 1 | 2 |",
]


@pytest.fixture(scope="session")
def hostile():
    """A session with markup wherever a transcript has text."""
    text, short = "\n\n".join(ATTACKS), ATTACKS[1]
    session = Claude("hostile", cwd=f"/srv/{short}").prompt(text).say(text)
    session.respond({"type": "thinking", "thinking": text}).run(text, text * 3)
    session.call("Edit", file_path=short, old_string=ATTACKS[0], new_string=text).result(text, is_error=True)
    session.call(f"mcp__{short}__{ATTACKS[2]}", **{short: text}).refuse()
    session.call("WebFetch", url="javascript:window.attacked=1").result(text)
    session.call("Bash", command="=cmd|' /C calc'!A0").result('=HYPERLINK("x", "y"),\n@SUM(1)')
    session.child = session.delegate("a1", text).say(text)
    return session


@pytest.fixture(scope="session")
def long_session():
    """2,000 calls under 50 prompts. Call 1,990 is the only one that was refused."""
    session = Claude("long")
    for number in range(2000):
        if number % 40 == 0:
            session.prompt(f"Task {number // 40 + 1}")
        if number == 1990:
            session.call("Bash", command="rm -rf /srv/needle").refuse()
        elif number % 4:
            session.run(f"make step-{number}")
        else:
            session.call("Write", file_path=f"/srv/shop/file-{number % 90}.py", content="pass\n").result()
    return session


@pytest.fixture(scope="session")
def examples(new_jcr, hostile, tmp_path_factory):
    """The shipped examples and the hostile session. Tests only read it."""
    jcr, folder = new_jcr(), tmp_path_factory.mktemp("transcripts")
    for transcript in (hostile, hostile.child):
        transcript.write(folder)
    jcr("import", shipped("examples") / "transcripts", folder)
    (jcr.incident,) = jcr.column("SELECT session_id FROM sessions WHERE title LIKE 'Free disk space%'")
    (jcr.deletion,) = jcr.column("SELECT event_id FROM tool_calls WHERE input LIKE '%rm -rf public/uploads%'")
    return jcr


@pytest.fixture(scope="session")
def crowded(new_jcr, examples, long_session, tmp_path_factory):
    """The same and the long session. It is kept apart because every server verifies its whole ledger."""
    jcr = new_jcr()
    shutil.copytree(examples.folder, jcr.folder, dirs_exist_ok=True)
    jcr("import", long_session.write(tmp_path_factory.mktemp("transcripts")))
    return jcr


@pytest.fixture(scope="session")
def site():
    """Gives a function that requests pages from a Datasette, or from the one that `serve` would make of a ledger."""

    @cache
    def over(subject):
        datasette = subject if isinstance(subject, Datasette) else make_datasette({"ledger": subject.places})
        asyncio.run(datasette.invoke_startup())

        def get(path, status=200, **options):
            response = asyncio.run(datasette.client.get(path, **options))
            assert response.status_code == status, response.text
            return response

        return get

    return over


@pytest.fixture(scope="session")
def serving():
    @contextmanager
    def run(jcr, *arguments, port=0):
        """Gives the URL that the command printed, and holds it to a clean end."""
        with jcr.start(*arguments, "--no-open", "--port", port) as process:
            try:
                yield process.stdout.readline().strip()
            finally:
                process.terminate()
                _, complaints = process.communicate(timeout=30)
            assert process.returncode == 0 and "Traceback" not in complaints, complaints

    return run
