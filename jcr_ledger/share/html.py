"""One session as a web page that holds everything it needs, and may make no request."""

from base64 import b64encode
from collections.abc import Iterator
from datetime import UTC, datetime
from hashlib import sha256
from urllib.parse import quote

from markupsafe import Markup

from jcr_ledger.places import Places
from jcr_ledger.record.event import utc_text
from jcr_ledger.replay.inspector import inspect
from jcr_ledger.replay.lineage import lineage
from jcr_ledger.replay.rendering import bundle, environment
from jcr_ledger.share.shareable import shareable
from jcr_ledger.verify.session import OpenSession

# Of any one input, output or source line. A browser cannot lay out much more.
_CHARACTERS = 2_000_000


class _Links:
    """Everything is in the one page."""

    def step(self, anchor: str) -> str:
        return f"#e-{quote(anchor)}"

    event = step


def _allowed(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def export(session: OpenSession, places: Places) -> Iterator[bytes]:
    replay = shareable(session, places)
    steps = replay.fill(replay.steps)
    style, script = bundle("css"), bundle("js")
    page = environment().get_template("standalone.html")
    parts = page.generate(
        policy=f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
        style=Markup(style),
        script=Markup(script),
        title=replay.facts["title"] or session.id,
        session=replay.facts,
        replay=replay,
        links=_Links(),
        shown=steps,
        graph=lineage(replay),
        inspections=(inspect(replay, step.event_id) for step in steps if step.intent != "agent"),
        limit=_CHARACTERS,
        is_anchored=session.check.verdict == "anchored",
        checkpoint=session.check.checkpoint,
        exported_at=utc_text(datetime.now(UTC)),
    )
    return (part.encode() for part in parts)
