"""Enough of Marionette, Firefox's remote protocol, to load pages and press things. A message is `length:JSON`."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager

_PATIENCE = 60
_PREFERENCES = {
    "marionette.port": 0,
    # No name is looked up and nothing is reported, so the browser reaches only the servers on loopback.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "toolkit.telemetry.enabled": False,
}


def eventually(condition, what):
    deadline = time.monotonic() + _PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never came true: {what}"
        time.sleep(0.05)
    return value


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()
        self.send("NewSession", capabilities={})
        self.send("SetWindowRect", width=1400, height=900)

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result and result.get("value")

    def goto(self, url):
        self.send("Navigate", url=url)

    def back(self):
        self.send("Back")

    def value(self, expression):
        """`$` in it finds the first element that a selector matches, and `$$` all of them."""
        helpers = "const $ = (s) => document.querySelector(s), $$ = (s) => document.querySelectorAll(s);"
        return self.send("ExecuteScript", script=f"{helpers} return {expression}", args=[])

    def expect(self, expression):
        eventually(lambda: self.value(expression), expression)

    def _find(self, selector):
        (element,) = eventually(lambda: self.value(f"$({json.dumps(selector)})"), selector).values()
        return element

    def click(self, selector):
        self.send("ElementClick", id=self._find(selector))

    def type(self, selector, text):
        self.send("ElementSendKeys", id=self._find(selector), text=text)


@contextmanager
def running(program, profile, environment):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            told = profile / "MarionetteActivePort"
            port = eventually(lambda: told.exists() and told.read_text(), "Firefox listens")
            with socket.create_connection(("127.0.0.1", int(port)), _PATIENCE) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()
