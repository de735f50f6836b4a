"""Telling which kind of evidence some bytes are, and checking it."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Literal

from jcr_ledger.errors import InputError, TamperedError
from jcr_ledger.jep_format import pack
from jcr_ledger.jep_format.archive import FileDigest, check_archive
from jcr_ledger.jep_format.declared import is_declared
from jcr_ledger.jep_format.declared_archive import check_declared
from jcr_ledger.jep_format.envelope import kid_of
from jcr_ledger.jep_format.lines import BOM, Json, Line, is_event, read_line, read_lines
from jcr_ledger.jep_format.members import ZIP_MAGIC, Members, read_members
from jcr_ledger.jep_format.proof import check_proof
from jcr_ledger.jep_format.report import FileReport
from jcr_ledger.trust.findings import Fault
from jcr_ledger.trust.keyring import Keyring
from jcr_ledger.trust.tlog_proof import HEADER

ALL = "all"
_LINES_TO_DETECT = 200


@dataclass(frozen=True)
class Evidence:
    """A `session` is jep-claude-replay's input file, which has no hashes to check."""

    kind: Literal["archive", "declared archive", "declared event", "pack", "proof", "session"]
    content: bytes
    lines: list[Line] = field(default_factory=list)
    members: Members = field(default_factory=dict)
    # Why a pack could not be opened.
    refusal: TamperedError | None = None

    @property
    def records(self) -> list[Json]:
        return [line.record for line in self.lines if line.record]


def is_session_file(record: Json) -> bool:
    is_told = "user_prompt" in record or "reasoning_checkpoints" in record or "final_answer" in record
    return is_told and "session_id" in record and not {"type", "hook_event_name", "role"} & record.keys()


def may_be_evidence(start: bytes) -> bool:
    """A quick look at a file's first bytes, to spare reading the rest of most others."""
    marks = (b'"authority_scope"', b'"event_hash"', b'"user_prompt"', b'"reasoning_checkpoints"', b'"final_answer"')
    if start.startswith(ZIP_MAGIC):
        names = (pack.ARCHIVE, pack.INDEX, pack.MANIFEST, pack.SIGNATURES, *pack.OUR_MEMBERS, "evidence/")
        return any(name.encode() in start for name in names)
    return any(mark in start for mark in (*marks, HEADER.encode()))


def recognise(content: bytes, name: str = "") -> Evidence | None:
    """Content decides. Only one compact declared event could be either kind, and then `name` does."""
    if content.startswith(ZIP_MAGIC):
        return open_pack(content) if pack.INDEX.encode() in content or pack.ARCHIVE.encode() in content else None
    text = content.removeprefix(BOM).strip()
    if text.startswith(HEADER.encode()):
        return Evidence("proof", content)
    whole = read_line(text)
    if whole.record and is_event(whole.record):
        is_lone = b"\n" in text or not name.endswith(".jsonl")
        declared: Literal["declared event", "declared archive"] = "declared event" if is_lone else "declared archive"
        return Evidence(declared if is_declared(whole.record) else "archive", content, [whole])
    if whole.record:
        return Evidence("session", content, [whole]) if is_session_file(whole.record) else None
    lines = read_lines(content)
    opening = list(islice(lines, _LINES_TO_DETECT))
    if first := next((line.record for line in opening if line.record and is_event(line.record)), None):
        return Evidence("declared archive" if is_declared(first) else "archive", content, list(chain(opening, lines)))
    return None


def open_pack(content: bytes) -> Evidence:
    try:
        members = read_members(content)
    except TamperedError as error:
        return Evidence("pack", content, refusal=error)
    return Evidence("pack", content, list(read_lines(members.get(pack.ARCHIVE, b""))), members)


def _no_file(path: str) -> str:
    raise FileNotFoundError(path)


def check(
    evidence: Evidence,
    keyring: Keyring | None = None,
    own_keys: Keyring | None = None,
    demanded: Collection[str] = (),
    file_digest: FileDigest = _no_file,
    event: Line | None = None,
) -> FileReport:
    """With a `keyring`, everything must be signed by it. `own_keys` are used only for what claims to be theirs."""
    kids = {kid_of(record.get("signature")) for record in evidence.records}
    keys = keyring or (own_keys if own_keys and own_keys.kids & kids else None)
    wanted = {*demanded, "signature", "evidence", "policy", "chain"} if ALL in demanded else set(demanded)
    if evidence.refusal:
        return pack.refused(evidence.refusal)
    if evidence.kind == "session":
        raise InputError("A session file holds no hashes or signatures, so there is nothing to verify. Import it.")
    if evidence.kind == "pack":
        report = pack.check_pack(evidence.members, evidence.lines, keys, wanted)
    elif evidence.kind == "proof":
        report = check_proof(evidence.content, keyring or own_keys, keyring is not None, event)
    elif evidence.kind == "archive":
        report = check_archive(evidence.lines, keys, wanted, file_digest)
    else:
        is_lone = evidence.kind == "declared event" and not wanted & {"chain", "authority"}
        report = check_declared(evidence.lines, keyring, is_lone)
    layers = set(demanded) - {ALL}
    if "signature" in wanted and "signature" in report.layers:
        layers.add("signature")
    _demand(report, layers)
    return report


def _demand(report: FileReport, layers: set[str]) -> None:
    if unknown := sorted(layers - report.layers.keys()):
        raise InputError(f"This {report.kind} has no {unknown[0]} layer. Its layers are {', '.join(report.layers)}.")
    for layer in sorted(layers & report.not_checked) if report.verdict != "broken" else ():
        if layer == "signature":
            report.run(layer, [Fault("missing_keyring", "no keyring was given to check it. Add --keyring")])
        else:
            report.run(layer, [Fault("missing_evidence", f"it holds no {layer} to check")])
