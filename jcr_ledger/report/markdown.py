"""A report as Markdown. Whatever comes from a transcript stands in a code span, so it stays text."""

import shlex
from collections.abc import Iterator, Sequence

from jcr_ledger.effects.risks.kinds import KINDS
from jcr_ledger.plurals import count_of
from jcr_ledger.replay.code_spans import as_code
from jcr_ledger.report import wording
from jcr_ledger.report.building import Report, command_for

# How many items a list has, unless all are asked for.
LISTED = 10
_EVIDENCE_CHARACTERS = 200


def as_markdown(report: Report, title: str, limit: int | None, preface: Sequence[str] = ()) -> str:
    """With at most `limit` items in each list. The `preface` is Markdown, to stand below the title."""
    return "\n\n".join(filter(None, [f"# {title}", *preface, *_blocks(report, limit)])) + "\n"


def _blocks(report: Report, limit: int | None) -> Iterator[str]:
    yield f"**{wording.attention(report)}.** {wording.work(report.total)}."
    for heading, items in (
        ("Incidents", list(_incidents(report))),
        ("Secrets to rotate", list(_secrets(report))),
        ("Rewritten transcripts", list(_rewritten(report))),
    ):
        if items:
            shown = items[:limit]
            more = [f"and {len(items) - len(shown):,} more"] if len(items) > len(shown) else []
            yield f"## {heading}"
            yield "\n".join(f"- {item}" for item in shown + more)
    if report.groups:
        yield f"## By {report.by}"
        headings = wording.headings(report.by)
        rows = [headings, ["---", *["---:"] * (len(headings) - 1)]]
        for name, usage in report.groups.items():
            label = as_code(name).replace("|", "\\|") if name else "unknown"
            rows.append([label, *wording.cells(report.by, usage)])
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
        yield f"Cost is an estimate at list prices. {wording.unpriced(report.unpriced_models, as_code)}".strip()


def _incidents(report: Report) -> Iterator[str]:
    for each in report.incidents:
        facts = [count_of(each.actions, "call"), *[each.oversight] * (each.oversight != "ran")]
        evidence = as_code(each.evidence[:_EVIDENCE_CHARACTERS]) if each.evidence else "text not kept"
        place = f" in {as_code(each.folder)}" if each.folder else ""
        title = each.title if each.risk in KINDS else as_code(each.title)
        more = _see(report, each.session_id, f"why {shlex.quote(each.call_id or each.event_id)}")
        yield f"**{title}** ({', '.join(facts)}): {evidence}{place}. {more}"


def _secrets(report: Report) -> Iterator[str]:
    for each in report.secrets:
        name, sessions = as_code(each["name"] or each["kind"]), count_of(each["sessions"], "session")
        value = as_code(each["placeholder"]) if each["placeholder"] else "(text not kept)"
        yield f"{name} {value}, seen in {sessions}. {_see(report, each['session_id'], 'secrets')}"


def _rewritten(report: Report) -> Iterator[str]:
    for each in report.rewritten:
        more = _see(report, each["session_id"], f"diff {shlex.quote(each['session_id'])}")
        yield f"{as_code(each['title'] or 'Untitled')}: {count_of(each['removed_steps'], 'step')} gone. {more}"


def _see(report: Report, session_id: str, words: str) -> str:
    origin = report.origins.get(session_id)
    return (f"In {as_code(origin.ledger)}. " if origin else "") + f"See {as_code(command_for(words, origin))}."
