"""A file's events as the JSON that jep-claude-replay's and jep-runtime's `replay` print."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from jcr_ledger.jep_format import archive, declared_archive
from jcr_ledger.jep_format.authority import Authority
from jcr_ledger.jep_format.declared import Declared
from jcr_ledger.jep_format.envelope import seal_of
from jcr_ledger.jep_format.evidence import Evidence
from jcr_ledger.jep_format.lines import Json, read_line
from jcr_ledger.jep_format.pack import packed_texts
from jcr_ledger.jep_format.proof import read_proof
from jcr_ledger.jep_format.report import FileReport

_LABELS = {"J": "judged", "D": "delegated", "V": "verified", "T": "terminated"}


def shown(evidence: Evidence, report: FileReport, session_id: str | None = None) -> Evidence:
    """The events to show: a proof's own, or those of one session or all. Texts that failed their check are left out."""
    if evidence.kind == "proof":
        line = read_line(read_proof(evidence.content).extra) if report.checkpoint else None
        evidence = Evidence("archive", evidence.content, [line] if line else [])
    lines = [line for line in evidence.lines if line.record and session_id in (None, line.record.get("session_id"))]
    has_texts = "texts" in report.layers and not any(report.codes(layer) for layer in ("manifest", "texts"))
    return replace(evidence, lines=lines, members=evidence.members if has_texts else {})


def replay_file(evidence: Evidence, report: FileReport) -> Json:
    if evidence.kind in ("declared archive", "declared event"):
        return _declared([event for _, event in declared_archive.readable(evidence.lines)[0]], report)
    document = _document([event for _, event in archive.readable(evidence.lines) if seal_of(event) is None], report)
    if texts := {text.event_id: text.whole or text.text for text in packed_texts(evidence.members)}:
        for entry in document["timeline"]:
            entry["text"] = texts.get(entry["event_id"])
    return document


def _document(events: Sequence[Json], report: FileReport) -> Json:
    at_fault = set(report.tampered_events)
    flow: defaultdict[str, list[object]] = defaultdict(list)
    nodes: dict[str, str] = {}
    for event in events:
        if tool := event.get("tool_name"):
            flow[tool].append(event.get("event_id"))
        for name in (str(event.get("actor")), str(event.get("subject"))):
            nodes.setdefault(name, "tool" if name == tool else "human" if name.lower().startswith("human") else "agent")
    return {
        "session_id": events[0].get("session_id") if events else None,
        "timeline": [_entry(event, event.get("event_id") in at_fault) for event in events],
        "lineage_graph": {
            "nodes": [{"id": name, "type": kind} for name, kind in nodes.items()],
            "edges": [_edge(event) for event in events],
        },
        "delegation_chains": {event.get("event_id"): event.get("delegation_chain") for event in events},
        "tool_flow": [{"tool_name": tool, "events": ids} for tool, ids in flow.items()],
        "verification": report.as_json(),
    }


def _entry(event: Json, is_at_fault: bool) -> Json:
    copied = ("event_id", "event_type", "verb", "actor", "tool_name", "authority_scope", "verification_state")
    return {
        "time": event.get("timestamp"),
        **{name: event.get(name) for name in (*copied, "event_hash", "previous_event_hash")},
        "action": event.get("intent"),
        "status": "fail" if is_at_fault or event.get("verification_state") == "failed" else "pass",
    }


def _edge(event: Json) -> Json:
    ends = {"source": str(event.get("actor")), "target": str(event.get("subject"))}
    return {**ends, "label": _LABELS.get(str(event.get("verb"))), "event_id": event.get("event_id")}


def _authority(events: Sequence[Declared]) -> Json:
    authority = Authority()
    for event in events:
        authority.add(event)
    return {
        "authority_lineage": {
            name: {
                "delegation_chain": grant.delegation_chain,
                "event_hash": grant.event_hash,
                "scope": grant.authority_scope,
            }
            for (_, name), grant in authority.live_grants().items()
        },
        "termination_state": sorted({name for _, name in authority.ended}),
    }


def _declared(events: Sequence[Declared], report: FileReport) -> Json:
    document = _document([{**event.as_json(), "verb": event.event_type} for event in events], report)
    fields = ("actor", "event_hash", "event_id", "event_type", "subject")
    nodes = [{**{name: getattr(event, name) for name in fields}, "scope": event.authority_scope} for event in events]
    edges = []
    for event in events:
        if event.previous_event_hash:
            edges.append({"from": event.previous_event_hash, "to": event.event_hash, "type": "hash_chain"})
        edges += [{"from": link, "to": event.event_hash, "type": "delegation"} for link in event.delegation_chain]
    return {
        **document,
        "lineage_graph": {"nodes": nodes, "edges": edges},
        **_authority(events),
        "valid": report.exit_code == 0,
        "errors": report.problems(),
    }
