"""Reading a file that may be an archive, a pack or a proof."""

from jcr_ledger.errors import InputError
from jcr_ledger.jep.evidence import Evidence, may_be_evidence, recognise
from jcr_ledger.jep.members import MAX_BYTES
from jcr_ledger.sources.inputs import READ_ERRORS, Input

_BLOCK = 1 << 20


def read_evidence(file: Input) -> Evidence | None:
    """None for any other kind of file, of which usually only the start is read."""
    try:
        with file.open() as stream:
            blocks = [stream.read(_BLOCK)]
            if not may_be_evidence(blocks[0]):
                return None
            while block := stream.read(_BLOCK):
                if len(blocks) * _BLOCK >= MAX_BYTES:
                    raise InputError(f"{file.label}: an archive or pack may have up to {MAX_BYTES >> 20} MiB")
                blocks.append(block)
    except READ_ERRORS as error:
        raise file.failure(error) from None
    try:
        return recognise(b"".join(blocks), file.label)
    except InputError as error:
        raise InputError(f"{file.label}: {error}") from None


def is_importable(file: Input) -> bool:
    """True too for one that cannot be read, so that the import says why."""
    try:
        return (evidence := read_evidence(file)) is not None and evidence.kind != "proof"
    except InputError:
        return True
