"""One session as a web page that holds everything it needs, and may make no request.

A session that does not fit in `MAX_BYTES` is abridged, and the page says what it leaves out.
"""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any, TypeVar
from urllib.parse import quote

from markupsafe import Markup

from jcr_ledger.places import Places
from jcr_ledger.record.event import utc_text
from jcr_ledger.replay.inspector import inspect
from jcr_ledger.replay.lineage import lineage
from jcr_ledger.replay.rendering import bundle, environment
from jcr_ledger.replay.session import Replay
from jcr_ledger.replay.timeline import PROMPTS, TimelineStep
from jcr_ledger.share.shareable import shareable
from jcr_ledger.verify.session import OpenSession

# A browser still opens this quickly.
MAX_BYTES = 20_000_000
# Of any one input, output or source line. A browser cannot lay out much more.
_CHARACTERS = 2_000_000
# In an abridged page: the characters of each text in a row and in the inspector, and the most that parts may take.
_ROW_CHARACTERS, _INSPECTOR_CHARACTERS = 600, 4000
_TIMELINE_SHARE, _GRAPH_SHARE = 0.65, 0.15
# Room for what says that the page is abridged, and for each prompt's entry in the list of prompts.
_NOTICE_BYTES, _PROMPT_BYTES = 2000, 1200

Context = dict[str, Any]
Item = TypeVar("Item")


class _Links:
    """Everything is in the one page."""

    def step(self, anchor: str) -> str:
        return f"#e-{quote(anchor)}"

    event = step


def export(session: OpenSession, places: Places, tell: Callable[[str], None] = lambda note: None) -> list[bytes]:
    """`tell` is told what the page leaves out, if anything."""
    replay = shareable(session, places)
    context = _context(session, replay)
    inspections = _inspections(context, replay.steps, _CHARACTERS)
    parts, size = [], 0
    for part in _page(context, shown=_filled(replay, replay.steps), inspections=inspections):
        parts.append(part)
        if (size := size + len(part)) > MAX_BYTES:
            parts.clear()
            return _abridged(context, replay, tell)
    return parts


def _allowed(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"


def _context(session: OpenSession, replay: Replay) -> Context:
    style, script = bundle("css"), bundle("js")
    return {
        "policy": f"default-src 'none'; style-src {_allowed(style)}; script-src {_allowed(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
        "style": Markup(style),
        "script": Markup(script),
        "title": replay.facts["title"] or session.id,
        "session": replay.facts,
        "replay": replay,
        "links": _Links(),
        "graph": lineage(replay),
        "is_anchored": session.check.verdict == "anchored",
        "checkpoint": session.check.checkpoint,
        "exported_at": utc_text(datetime.now(UTC)),
    }


def _page(context: Context, **more: object) -> Iterator[bytes]:
    return (part.encode() for part in environment().get_template("standalone.html").generate(context, **more))


def _macros(template: str, context: Context) -> Any:
    return environment().get_template(template).make_module(context)


def _filled(replay: Replay, steps: list[TimelineStep]) -> Iterator[TimelineStep]:
    """Texts are read only as far as they are wanted."""
    for start in range(0, len(steps), 100):
        yield from replay.fill(steps[start : start + 100])


def _inspections(context: Context, steps: list[TimelineStep], limit: int) -> Iterator[Markup]:
    draw = _macros("inspection.html", context).inspection
    for step in steps:
        if step.intent != "agent":
            drawn = draw(inspect(context["replay"], step.event_id), limit)
            yield Markup('<template id="i-{}">{}</template>\n').format(step.event_id, drawn)


def _importance(replay: Replay, step: TimelineStep) -> int:
    if step.intent in (*PROMPTS, "agent") or replay.is_problem(step):
        return 0
    return 1 if step.event_id in replay.changing_calls else 2


def _fitting(sized: Iterable[tuple[Item, int]], room: float) -> Iterator[Item]:
    """Items in order until the room is full. A huge one is passed over, so that it does not crowd out the rest."""
    huge = room / 10
    for item, size in sized:
        if size <= huge:
            if (room := room - size) < 0:
                return
            yield item


def _abridged(context: Context, replay: Replay, tell: Callable[[str], None]) -> list[bytes]:
    context = {**context, "ROW_CHARACTERS": _ROW_CHARACTERS}
    total, row = len(replay.steps), _macros("steps.html", context).row
    ranked = sorted(replay.steps, key=lambda step: _importance(replay, step))
    rows = (
        (step, len(row(step).encode()) + _PROMPT_BYTES * (step.intent in PROMPTS)) for step in _filled(replay, ranked)
    )
    ranked = list(_fitting(rows, _TIMELINE_SHARE * MAX_BYTES))
    kept = set(map(id, ranked))
    replay.steps = [step for step in replay.steps if id(step) in kept]
    replay.prompts = [step for step in replay.steps if step.intent in PROMPTS]
    graph = environment().get_template("lineage.html")
    if len(ranked) < total or len(graph.render(context).encode()) > _GRAPH_SHARE * MAX_BYTES:
        context["graph"] = None
    room = MAX_BYTES - _NOTICE_BYTES - sum(map(len, _page(context, shown=replay.steps)))
    drawn = _inspections(context, ranked, _INSPECTOR_CHARACTERS)
    inspections = list(_fitting(((markup, len(markup.encode())) for markup in drawn), room))
    note = _what_is_left_out(total, ranked, len(inspections), has_graph=context["graph"] is not None)
    tell(note)
    return list(_page(context, shown=replay.steps, inspections=inspections, left_out=note))


def _what_is_left_out(total: int, shown: list[TimelineStep], inspected: int, has_graph: bool) -> str:
    not_inspected = sum(step.intent != "agent" for step in shown) - inspected
    parts = (
        len(shown) < total and f"{total - len(shown):,} of its {total:,} steps",
        not_inspected > 0 and f"the inspector's details for {not_inspected:,} of the {len(shown):,} steps shown",
        not has_graph and "the lineage graph",
        f"each text past {_ROW_CHARACTERS:,} characters in the timeline and {_INSPECTOR_CHARACTERS:,} in the inspector",
    )
    return (
        f"This session is too large for a file of {MAX_BYTES / 1e6:g} MB. "
        f"Left out: {'; '.join(each for each in parts if each)}. "
        "Prompts, problems and file changes were kept first. The ledger itself has all of it."
    )
