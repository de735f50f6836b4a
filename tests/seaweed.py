"""SeaweedFS's S3 server on loopback, with made-up keys."""

import json
import socket
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

SECRET = "made-up-secret"
# Each access key, and what it may do.
KEYS = {"made-up": ["Admin", "Read", "Write", "List"], "reader": ["Read", "List"], "laptop": []}
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_ports(number):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(number)]


class Seaweed:
    def __init__(self, port):
        self.port, self.endpoint, self._numbers = port, f"http://127.0.0.1:{port}", count()

    def request(self, method, path, body=b"", key="made-up"):
        request = AWSRequest(method, self.endpoint + path, data=body)
        S3SigV4Auth(Credentials(key, SECRET), "s3", "us-east-1").add_auth(request)
        signed = urllib.request.Request(request.url, body or None, dict(request.headers), method=method)
        with _DIRECT.open(signed, timeout=30) as response:
            return response.read()

    def new_remote(self):
        return f"s3://ledgers/team-{next(self._numbers)}"


@contextmanager
def running(weed, folder):
    identities = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": SECRET}], "actions": actions}
        for key, actions in KEYS.items()
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = free_ports(len(names))
    command = [
        *(weed, "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1", f"-dir={folder}"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=64", "-volume.minFreeSpace=0"),
        *("-s3.port.iceberg=0", f"-s3.config={folder / 's3.json'}"),
        *(f"-{name}={port}" for name, port in zip(names, ports, strict=True)),
    ]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as process:
        try:
            yield _once_ready(Seaweed(ports[0]), process, folder)
        finally:
            process.kill()


def _once_ready(server, process, folder):
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline and process.poll() is None:
        with suppress(OSError):
            with suppress(urllib.error.HTTPError):
                server.request("PUT", "/ledgers")
            server.request("PUT", "/ledgers/ready", b"ready")
            return server
        time.sleep(0.3)
    raise RuntimeError(f"SeaweedFS did not start:\n{(folder / 'log').read_text()[-2000:]}")
