"""What an `Importer` is handed so that it takes in archives and packs too. It loads the rest only if it meets one."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from jcr_ledger.errors import InputError
from jcr_ledger.importer.report import Report
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.sources.inputs import Input
from jcr_ledger.store.writer import Writer

if TYPE_CHECKING:
    from jcr_ledger.trust.keyring import Keyring


@dataclass(frozen=True)
class EvidenceFiles:
    """With `keyring`, archives and packs must be signed by it."""

    keyring: "Keyring | None" = None

    def accepts(self, file: Input) -> bool:
        """True too for a file that cannot be read, so that the import says why."""
        from jcr_ledger.jep.files import read_evidence

        try:
            return (evidence := read_evidence(file)) is not None and evidence.kind != "proof"
        except InputError:
            return True

    def take_in(self, writer: Writer, privacy: Privacy, file: Input, report: Report) -> None:
        from jcr_ledger.jep.recording import import_evidence

        try:
            import_evidence(writer, privacy, file, self.keyring, report)
        except InputError as error:
            report.errors.append(str(error))
