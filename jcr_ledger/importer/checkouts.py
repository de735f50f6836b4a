"""Records which repository a session's folder lies in. The derivation may not look at the disk, and folders go."""

from jcr_ledger.record.texts import CHECKOUT, PROJECT, Detail
from jcr_ledger.sources.checkouts import checkout_on_disk
from jcr_ledger.sources.identity import Source
from jcr_ledger.sources.sanitiser import Sanitiser
from jcr_ledger.store.kept import values_in
from jcr_ledger.store.writer import Entry


def project_details(project: str | None, sanitiser: Sanitiser) -> list[Detail]:
    """What `Client.project_of` saw on disk. It is kept with the snapshot, so that a new reading is told the same."""
    if not project:
        return []
    return [Detail(CHECKOUT, PROJECT, sanitiser.erased_values.hide_text(sanitiser.redactor.redact_text(project)))]


def checkout_details(
    source: Source,
    steps: list[Entry],
    raw_lines: list[bytes],
    first_line: int,
    sanitiser: Sanitiser,
    project: str | None,
) -> list[Detail]:
    """For the snapshot of these lines, if one of their steps names a folder."""
    step = next((each for each in steps if each.event.intent == "folder"), None)
    if source.identity.agent or not step or not step.text or not step.text.text:
        return []
    # The step's own text is redacted, and may lack the user's name.
    at = (step.event.line or 0) - first_line
    line = b"".join(raw_lines if source.as_document else raw_lines[at : at + 1])
    checkout = next(
        filter(None, map(checkout_on_disk, values_in(source.format, line, "folder") or [project or ""])), None
    )
    if checkout is None:
        return []
    clean, hide = sanitiser.redactor.redact_text, sanitiser.erased_values.hide_text
    facts = {
        "folder": step.text.text,
        **{name: each and hide(clean(each)) for name, each in checkout._asdict().items()},
    }
    return [Detail(CHECKOUT, name, value, step.event.line) for name, value in facts.items() if value]
