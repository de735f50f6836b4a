"""Every test runs in a scratch home folder, against real files."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner
from filelock import FileLock
from hypothesis import HealthCheck, settings

from jcr_ledger.access.outside_writes import is_as_left, note_as_left
from jcr_ledger.cli.main import cli
from jcr_ledger.places import Places

ROOT = Path(__file__).parent.parent
NO_REAL_AWS = {
    "AWS_ACCESS_KEY_ID": "made-up",
    "AWS_SECRET_ACCESS_KEY": "made-up-secret",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "AWS_EC2_METADATA_DISABLED": "true",
}

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def use_home(monkeypatch, home):
    home.mkdir(parents=True, exist_ok=True)
    conventions = [name for name in os.environ if name.startswith("XDG_")]
    for name in ("JCR_LEDGER", "GEMINI_CLI_HOME", "COPILOT_HOME", "OPENCODE_DB", *conventions):
        monkeypatch.delenv(name, raising=False)
    folders = {"HOME": "", "USERPROFILE": "", "JCR_HOME": "jcr", "CLAUDE_CONFIG_DIR": ".claude", "CODEX_HOME": ".codex"}
    # No S3 client may look for real keys, or reach beyond this machine.
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in NO_REAL_AWS.items():
        monkeypatch.setenv(name, value)
    for name, folder in folders.items():
        monkeypatch.setenv(name, str(home / folder))


@pytest.fixture(autouse=True, scope="session")
def _never_the_real_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        use_home(monkeypatch, tmp_path_factory.mktemp("home"))
        # Otherwise each of the many processes that tests start would compile the source again.
        monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    use_home(monkeypatch, tmp_path / "home")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def data():
    """The public corpus, recordings and vectors."""
    folder = Path(os.environ.get("JCR_TEST_DATA") or ROOT.parent / "shared" / "data").absolute()
    if not folder.is_dir():
        pytest.skip(f"the public test data is not in {folder}; JCR_TEST_DATA can name its folder")
    return folder


@pytest.fixture(scope="session")
def _seaweed(tmp_path_factory):
    if not (weed := shutil.which("weed")):
        pytest.skip("SeaweedFS's `weed` is not on PATH")
    import seaweed

    with seaweed.running(weed, tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@pytest.fixture
def s3(_seaweed, home, monkeypatch):
    """A real S3 server on loopback, which the AWS settings name."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", _seaweed.endpoint)
    return _seaweed


class Jcr:
    """The command line, over the ledger in one `JCR_HOME`."""

    command = (sys.executable, "-m", "jcr_ledger")

    def __init__(self, folder):
        self.folder = Path(folder)
        self.places = Places.inside(self.folder)
        self.ledger = self.places.ledger

    def __call__(self, *arguments, exits=0, input=None):
        """Run a command in this process. Any traceback fails the test."""
        environment = {"JCR_HOME": str(self.folder)}
        result = CliRunner().invoke(cli, list(map(str, arguments)), input, environment, catch_exceptions=False)
        assert exits is None or result.exit_code == exits, result.output
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def start(self, *arguments, script=None, **options):
        """Start a command as a process of its own, through `script` if one is given."""
        command = (sys.executable, str(script)) if script else self.command
        with pytest.MonkeyPatch.context() as monkeypatch:
            monkeypatch.setenv("JCR_HOME", str(self.folder))
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            return subprocess.Popen([*command, *map(str, arguments)], **(pipes | options))

    def rows(self, sql, *values):
        """Query as any SQLite client would."""
        with closing(sqlite3.connect(f"{self.ledger.as_uri()}?mode=ro", uri=True)) as db:
            return db.execute(sql, values).fetchall()

    def column(self, sql, *values):
        return [row[0] for row in self.rows(sql, *values)]

    @contextmanager
    def tampering(self, is_noticeable=False):
        """A connection with the triggers dropped. They are put back afterwards.

        Unless it `is_noticeable`, the edit passes for our own, as a fault of the disk does. Otherwise the next writer
        would check the whole ledger, and no test would reach the proofs that it makes as it goes.
        """
        hides_it = not is_noticeable and is_as_left(self.places)
        with closing(sqlite3.connect(self.ledger, isolation_level=None)) as db:
            db.execute("PRAGMA synchronous = OFF")
            triggers = dict(db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'"))
            db.executescript(f"BEGIN; {''.join(f'DROP TRIGGER {name};' for name in triggers)} COMMIT")
            yield db
            db.executescript(f"BEGIN; {';'.join(triggers.values())}; COMMIT")
        if hides_it:
            note_as_left(self.places)


@pytest.fixture
def jcr(home):
    return Jcr(home / "jcr")


@pytest.fixture(scope="session")
def new_jcr(tmp_path_factory):
    """Makes another empty `JCR_HOME`, as on a second machine."""
    return lambda: Jcr(tmp_path_factory.mktemp("jcr"))


@pytest.fixture(scope="session")
def corpus(data, tmp_path_factory):
    """The public corpus, imported once for all of pytest's workers. Tests only read it."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    jcr, imported = Jcr(shared / "corpus-ledger"), shared / "corpus-imported"
    with FileLock(shared / "corpus.lock"):
        if not imported.exists():
            jcr("import", data / "corpus")
            imported.touch()
    return jcr
