"""The requests that command-line clients make."""

import re

from jcr_ledger.effects.found import UNKNOWN, Scope
from jcr_ledger.effects.options import split
from jcr_ledger.effects.paths import base_name
from jcr_ledger.effects.programs import Program
from jcr_ledger.effects.remote import SSH_VALUED

# Stands for whatever a server sent, so that it can be recognised when it reaches a shell.
DOWNLOAD = f"{UNKNOWN}$(download)"

_CURL_BODIES = "d F data data-raw data-binary data-ascii data-urlencode json form form-string"
_CURL_VALUED = (
    f"{_CURL_BODIES} A b c C D e E H K m o r T u U w x X y Y z cacert cert config connect-timeout connect-to cookie"
    " cookie-jar dump-header header interface key limit-rate max-filesize max-redirs max-time noproxy oauth2-bearer"
    " output output-dir proto proto-redir proxy range referer request resolve retry retry-delay retry-max-time"
    " aws-sigv4 unix-socket upload-file url user user-agent write-out stderr trace trace-ascii url-query"
)
_WGET_VALUED = (
    "O o P U T t e i w l A R output-document directory-prefix header user-agent timeout tries method post-data"
    " post-file body-data user password input-file"
)
_FILE_IN_BODY = re.compile(r"(?:[\w\[\]-]*=?)[@<]([^;]+)")
_API = re.compile(r"://api[.-]|/api/|/v\d+/|/graphql", re.IGNORECASE)
_NO_ADDRESS = re.compile(r"(?!localhost\Z)[\w-]+|[./~].*")
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_OFFLINE_GH = ("help", "version", "config", "alias", "completion")


def http_request(scope: Scope, method: str, url: str) -> None:
    """A plain GET is a fetch, unless its address is an API's."""
    if url.startswith("file://"):
        scope.read(url)
    elif url:
        url, method = url if "://" in url else f"http://{url}", method.upper()
        method = method if method.isalpha() else ""
        scope.request("fetch" if method in ("GET", "HEAD") and not _API.search(url) else "api", method, url)


def _saved_name(url: str) -> str:
    return base_name(url.partition("?")[0])


def _addresses(operands: list[str]) -> list[str]:
    """Beside a whole URL, a plain word or a path is the value of some option that is not known here."""
    has_url = any("://" in each for each in operands)
    return [each for each in operands if not (has_url and _NO_ADDRESS.fullmatch(each))]


def _curl(words: list[str], scope: Scope, stdin: str) -> str:
    given = split(words, _CURL_VALUED)
    bodies, uploads = given.values(_CURL_BODIES), given.values("T upload-file")
    implied = "PUT" if uploads else "POST" if bodies and not given.has("G get") else "GET"
    method = given.value("X request") or ("HEAD" if given.has("I head") else implied)
    urls = [
        *_addresses(given.operands),
        *given.values("url"),
        *(f"{UNKNOWN}$({path})" for path in given.values("K config")),
    ]
    for url in urls:
        http_request(scope, method, url)
    for proxy in given.values("x proxy"):
        scope.request("connect", "", proxy if "://" in proxy else f"http://{proxy}")
    for path in [*uploads, *(match[1] for body in bodies if (match := _FILE_IN_BODY.match(body)) and "@" in body[:40])]:
        scope.read(path)
    saved = [*given.values("o output"), *(map(_saved_name, urls) if given.has("O remote-name") else ())]
    for path in saved:
        scope.inside(given.value("output-dir")).change("write", path, DOWNLOAD)
    return DOWNLOAD if saved in ([], ["-"]) else f"{UNKNOWN}$(curl …)"


def _wget(words: list[str], scope: Scope, stdin: str) -> str:
    given = split(words, _WGET_VALUED)
    method = given.value("method") or ("POST" if given.has("post-data post-file") else "GET")
    for url in [*_addresses(given.operands), *(f"{UNKNOWN}$({path})" for path in given.values("i input-file"))]:
        http_request(scope, method, url)
        if not given.has("spider"):
            named = f"{given.value('P directory-prefix') or '.'}/{_saved_name(url)}"
            scope.change("write", given.value("O output-document") or named, DOWNLOAD)
    for path in given.values("post-file"):
        scope.read(path)
    return DOWNLOAD


def _httpie(words: list[str], scope: Scope, stdin: str) -> str:
    operands = split(words, "a o auth output session").operands
    method = operands.pop(0) if operands and operands[0].upper() in _METHODS else None
    for url in operands[:1]:
        implied = "POST" if any("=" in item and "==" not in item for item in operands[1:]) else "GET"
        http_request(scope, method or implied, f"localhost{url}" if url.startswith(":") else url)
    return DOWNLOAD


def _gh(words: list[str], scope: Scope, stdin: str) -> None:
    given = split(words, "X f F H q R t method field raw-field header jq repo template hostname input json")
    if not given.operands or given.operands[0] in _OFFLINE_GH or given.has("help"):
        return
    origin = f"https://{given.value('hostname') or 'api.github.com'}"
    if given.operands[0] == "api" and given.operands[1:]:
        method = given.value("X method") or ("POST" if given.has("f F field raw-field input") else "GET")
        endpoint = given.operands[1]
        http_request(scope, method, endpoint if "://" in endpoint else f"{origin}/{endpoint.lstrip('/')}")
    elif given.operands[:2] != ["auth", "token"]:
        scope.request("api", "", origin)


def _connect(words: list[str], scope: Scope, stdin: str) -> None:
    is_ssh = words[0] in ("ssh", "sftp")
    given = split(words, SSH_VALUED if is_ssh else "p s w i x X q", in_order=True)
    if given.operands and (is_ssh or not given.has("l U")):
        jumps = [host for hosts in given.values("J") for host in hosts.split(",")]
        for address in (*jumps, given.operands[0]):
            scope.request("connect", "", address if "://" in address else f"{'ssh' if is_ssh else 'tcp'}://{address}")


NETWORK_PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(("http", "https", "xh"), _httpie),
    **dict.fromkeys(("ssh", "sftp", "nc", "ncat", "netcat", "telnet", "ftp"), _connect),
    "curl": _curl,
    "gh": _gh,
    "wget": _wget,
}
