"""Against SeaweedFS, and against a stand-in on loopback for the failures that S3 documents."""

import http.client
import json
import re
import shutil
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.error import HTTPError

import pytest
from histories import leaky
from remotes import every_view
from seaweed import SECRET, free_ports
from transcripts import Claude

from jcr_ledger.remote import buckets, outgoing_text, storage
from jcr_ledger.remote.storage import Storage


@pytest.fixture(autouse=True)
def _little_patience(monkeypatch):
    monkeypatch.setattr(buckets, "RETRY_SECONDS", 2)


@pytest.fixture
def front(monkeypatch):
    """A server in front of S3. `answer(request, forward)` gives a status and a body, or None to pass the request on."""

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))

            def forward():
                connection = http.client.HTTPConnection("127.0.0.1", server.behind)
                connection.request(self.command, self.path, body, dict(self.headers))
                response = connection.getresponse()
                return response.status, response.read(), dict(response.getheaders())

            status, content, *headers = server.answer(self, forward) or forward()
            with suppress(OSError):
                self.send_response(status)
                for name, value in {"Content-Length": len(content), **dict(*headers), "Connection": "close"}.items():
                    if name != "Transfer-Encoding":
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

        do_GET = do_PUT = do_HEAD = do_POST = do_DELETE = handle_any

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

        def put_in_front(answer, s3=None):
            server.answer, server.behind = answer, s3 and s3.port
            monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")

        yield put_in_front
        server.shutdown()


def error(status, code):
    return status, f"<Error><Code>{code}</Code><Message>As documented</Message></Error>".encode()


def test_a_backup_and_an_erasure_in_a_bucket(shop, s3, recipient, cloned):
    remote = s3.new_remote()
    assert "old versions" not in shop("push", remote, "--recipient", recipient).output
    shop("import", leaky().write())
    shop("push")
    shop("erase", leaky().id, "--yes")
    assert shop.json("push")["pushes"][0]["deleted"] == 1
    shop("verify", "--remote", remote)
    assert every_view(cloned("--identity", "key.txt", remote=remote)) == every_view(shop)


def test_listings_of_over_a_thousand_objects(jcr, s3, cloned, monkeypatch):
    session = Claude("many").prompt("Go")
    for number in range(520):
        session.run(f"echo {number}")
    jcr("import", session.write())
    monkeypatch.setattr(outgoing_text, "SEGMENT_BYTES", 1)
    objects = jcr.json("push", remote := s3.new_remote(), "--plain", "--name", "laptop")["pushes"][0]["objects"]
    assert objects > 1000 and every_view(cloned(remote=remote)) == every_view(jcr)
    assert jcr.json("push", "--no-text")["pushes"][0]["deleted"] == objects - 2
    assert len(Storage(remote).listing("laptop")) == 3


def test_of_two_histories_pushed_at_once_one_is_refused(shop, s3, new_jcr, cloned, front):
    shop("push", remote := s3.new_remote(), "--plain")
    twin = new_jcr()
    shutil.copytree(shop.folder, twin.folder, dirs_exist_ok=True)
    for jcr, name in ((shop, "one"), (twin, "other")):
        jcr("import", Claude(name).prompt(name).write())
    both = threading.Barrier(2, timeout=60)
    front(
        lambda request, _: both.wait() and None if request.command == "PUT" and "checkpoints" in request.path else None,
        s3,
    )
    processes = {jcr: jcr.start("push") for jcr in (shop, twin)}
    statuses = {process.wait(): jcr for jcr, process in processes.items()}
    assert sorted(statuses) == [0, 1]
    assert every_view(cloned(remote=remote)) == every_view(statuses[0])


def test_a_bucket_that_keeps_old_versions_is_warned_of(shop, s3):
    s3.request("PUT", "/versioned")
    s3.request(
        "PUT", "/versioned?versioning", b"<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>"
    )
    assert "keeps old versions" in shop("push", "s3://versioned", "--plain").stderr
    assert "keeps old versions" in shop("erase", "last", "--yes").stderr
    assert "keeps old versions" in shop("push").stderr
    assert "keeps old versions" in shop("push", "--no-text").stderr


@pytest.mark.parametrize(
    ("key", "secret", "cause"),
    [
        ("reader", SECRET, "AccessDenied"),
        ("made-up", "wrong", "SignatureDoesNotMatch"),
        ("nobody", SECRET, "InvalidAccessKeyId"),
    ],
)
def test_refused_access_is_named(shop, s3, monkeypatch, key, secret, cause):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret)
    said = shop("push", s3.new_remote(), "--plain", exits=2).stderr
    assert cause in said and len(said.splitlines()) == 1


def test_a_profile_gives_the_keys_and_the_endpoint_and_is_remembered(shop, s3, home, monkeypatch):
    (home / ".aws").mkdir()
    (home / ".aws/credentials").write_text(f"[work]\naws_access_key_id = made-up\naws_secret_access_key = {SECRET}\n")
    (home / ".aws/config").write_text(f"[profile work]\nendpoint_url = {s3.endpoint}\n")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_PROFILE", "work")
    shop("push", s3.new_remote(), "--no-text")
    monkeypatch.delenv("AWS_PROFILE")
    shop("import", leaky().write())
    assert shop.json("push")["pushes"][0]["new_events"]
    assert not [path for path in shop.folder.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def test_a_remote_that_is_down(shop, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_ports(1)[0]}")
    assert "cannot be reached" in shop("push", "s3://ledgers/x", "--plain", exits=2).stderr
    assert "cannot be reached" in shop("verify", "--remote", "s3://ledgers/x", exits=2).stderr


def test_a_remote_that_is_too_slow(shop, front, monkeypatch):
    monkeypatch.setattr(storage, "SHORT_SECONDS", 0.2)
    front(lambda *_: threading.Event().wait(1) or error(500, "InternalError"))
    assert "did not answer in time" in shop("push", "s3://ledgers/x", "--plain", exits=2).stderr


@pytest.mark.parametrize(
    ("status", "code"), [(404, "NoSuchBucket"), (400, "ExpiredToken"), (403, "RequestTimeTooSkewed"), (503, "SlowDown")]
)
def test_an_error_of_the_store_is_named(shop, front, status, code):
    front(lambda *_: error(status, code))
    assert code in shop("push", "s3://ledgers/x", "--plain", exits=2).stderr


def test_a_full_remote_stays_valid_and_the_push_resumes(shop, s3, front, cloned):
    shop("push", remote := s3.new_remote(), "--plain")
    before = every_view(shop)
    shop("import", leaky().write())
    front(
        lambda request, _: error(507, "StorageFull") if request.command == "PUT" and "/text/" in request.path else None,
        s3,
    )
    assert "StorageFull" in shop("push", exits=2).stderr
    assert every_view(cloned(remote=remote)) == before
    front(lambda *_: None, s3)
    shop("push")
    assert every_view(cloned(remote=remote)) == every_view(shop)


@pytest.mark.parametrize(
    ("status", "code", "is_stored"),
    [(503, "SlowDown", False), (500, "InternalError", True), (409, "ConditionalRequestConflict", False)],
)
def test_each_put_fails_once(shop, s3, front, cloned, status, code, is_stored):
    """A put may have been stored although its answer was an error."""
    failed = set()

    def answer(request, forward):
        if request.command == "PUT" and request.path not in failed:
            assert request.headers["If-None-Match"] == "*"
            failed.add(request.path)
            if is_stored:
                forward()
            return error(status, code)
        return None

    front(answer, s3)
    objects = shop.json("push", remote := s3.new_remote(), "--plain")["pushes"][0]["objects"]
    assert len(failed) == objects and every_view(cloned(remote=remote)) == every_view(shop)


def test_text_that_cannot_be_deleted_is_an_error_until_it_is(shop, s3, front):
    shop("push", remote := s3.new_remote(), "--plain", "--name", "laptop")
    before = Storage(remote).listing("laptop/text")
    shop("erase", "last", "--yes")
    front(lambda request, _: error(403, "AccessDenied") if request.command in ("POST", "DELETE") else None, s3)
    for name in ("one", "two"):
        shop("import", Claude(name).prompt(name).write())
        assert "still there" in shop("push", exits=2).stderr
    assert shop.json("verify", "--remote", remote)["remote"][0]["pushes"] == 3
    front(lambda *_: None, s3)
    assert shop.json("push")["pushes"][0]["deleted"] == 1
    after = Storage(remote).listing("laptop/text")
    assert len(before.keys() - after.keys()) == 1


def test_the_documented_policy_as_far_as_seaweedfs_knows_it(shop, s3, new_jcr, cloned, monkeypatch):
    page = Path(__file__).parents[2].joinpath("docs/remotes.md").read_text()
    policy = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    for statement in policy["Statement"]:
        statement["Principal"] = "arn:aws:iam::000000000000:user/laptop"
        # SeaweedFS lacks this condition key, and takes a listing's prefix for a part of its resource.
        statement.pop("Condition", None)
        if statement["Action"] == "s3:ListBucket":
            statement["Resource"] = [statement["Resource"], statement["Resource"] + "/*"]
    remote = "s3://acme-ledgers/agents"
    s3.request("PUT", "/acme-ledgers")
    s3.request("PUT", "/acme-ledgers?policy", json.dumps(policy).encode())
    (teammate := new_jcr())("import", "transcripts")
    teammate("push", remote, "--plain", "--name", "laptop-2")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "laptop")
    shop("push", remote, "--plain", "--name", "laptop-1")
    shop("erase", "last", "--yes")
    assert shop.json("push")["pushes"][0]["deleted"] == 1
    shop("verify", "--remote", remote)
    assert every_view(cloned("--name", "laptop-1", remote=remote)) == every_view(shop)
    assert "AccessDenied" in shop("push", "--name", "laptop-3", exits=2).stderr
    assert "AccessDenied" in teammate("verify", "--remote", remote, exits=2).stderr
    for name in Storage(remote).listing("laptop-1"):
        if not name.startswith("text/"):
            with pytest.raises(HTTPError, match="403"):
                s3.request("DELETE", f"/acme-ledgers/agents/laptop-1/{name}", key="laptop")
