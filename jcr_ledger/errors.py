"""Errors, divided by what the user should do about them. Each message is fit to print."""


class LedgerError(Exception):
    """The job could not be done."""


class InputError(LedgerError):
    """One input is at fault. Others can still be read."""


class NotTranscriptError(InputError):
    """The file was read, and no reader knows it."""


class TamperedError(LedgerError):
    """The evidence is wrong, so nothing may be built on it."""

    def __init__(self, message: str, code: str = "checkpoint_mismatch", seq: int | None = None) -> None:
        super().__init__(message)
        self.code, self.seq = code, seq
