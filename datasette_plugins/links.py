"""Where the shared templates point, in a served page. The HTML file has links of its own."""

from urllib.parse import quote

from datasette_plugins.visit import Visit


class Links:
    def __init__(self, visit: Visit, session_id: str) -> None:
        self._url, self._session = visit.url, visit.url("session", session_id)

    def step(self, anchor: str) -> str:
        name = quote(anchor)
        return f"{self._session}?at={name}#e-{name}"

    def event(self, event_id: str) -> str:
        return self._url("event", event_id)

    def text(self, event_id: str) -> str:
        return self._url("event", event_id, "text")

    def file(self, path: str) -> str:
        return self._url("file", path=path, exact=1)
