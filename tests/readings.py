"""Runs a reader by itself, with no ledger and no redaction."""

from hashlib import sha256
from pathlib import Path

from jcr_ledger.clients.reader import SHAPE_ERRORS, Identity

# One made-up source for each format, named for it.
SAMPLES = {path.stem: path for path in (Path(__file__).parent / "clients" / "samples").iterdir()}


class Steps(list):
    """A sink whose event ids are positions."""

    project = None

    def __init__(self):
        self.texts_held = []

    def emit(self, step):
        self.append(step)
        return str(len(self) - 1)

    def mark(self, text):
        return sha256(text.encode(errors="replace")).hexdigest()[:16]

    def recall(self, event_id):
        return self[int(event_id)].value

    def hold(self, text):
        self.texts_held.append(text)
        return len(self.texts_held)

    def held(self, line):
        return self.texts_held[line - 1]


def sample_lines(form):
    assert form.name in SAMPLES, f"tests/clients/samples needs a file named for the format {form.name}"
    return SAMPLES[form.name].read_bytes().splitlines(keepends=True)


def read(form, *parts, identity=None):
    """The steps and the last state. Each part's lines go to a new reader, which resumes from the one before."""
    steps, state = Steps(), None
    for lines in parts:
        reader = form.reader(identity or Identity("session"), "source", state, steps)
        for record in (record for line in lines for record in reader.parse(line).records):
            try:
                reader.read(record)
            except SHAPE_ERRORS:
                steps.append("a record of the wrong shape")
        state = reader.saved_state()
    return steps, state
