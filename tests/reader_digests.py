"""Digests of what each reader gives. After raising a version or adding a format, run this to record the new ones."""

import json
import os
from collections import defaultdict
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec
from readings import SAMPLES, read

from jcr_ledger.clients.registry import all_formats, format_named
from jcr_ledger.errors import InputError
from jcr_ledger.sources.identity import identify
from jcr_ledger.sources.inputs import Input, pieces

ROOT = Path(__file__).parents[1]
RECORD = ROOT / "tests" / "clients" / "reader_versions.json"
# These follow from a call's input by rules that improve without a new reading.
DERIVED = ("file", "web", "risk")


def sources_in(*folders):
    for path in sorted(path for folder in folders for path in folder.rglob("*") if path.is_file()):
        with suppress(InputError):
            source = identify(Input(str(path), path))
            yield source.format, path, source.as_document


def made_up_sources():
    yield from ((name, SAMPLES[name], False) for name in all_formats())
    yield from sources_in(ROOT / "examples" / "transcripts")


def public_sources(data):
    return sources_in(data / "corpus", data / "recordings")


def digests(sources):
    """For each format: its version, and digests of what its reader was given and of what it gave."""
    given, gave = defaultdict(sha256), defaultdict(sha256)
    for name, path, as_document in sources:
        with Input(str(path), path).open() as stream:
            lines = list(pieces(stream, as_document))
        given[name].update(b"".join(lines))
        for step in read(format_named(name), lines)[0]:
            fields = {"error": step} if isinstance(step, str) else msgspec.structs.asdict(step)
            fields["details"] = [each for each in fields.get("details") or () if each.kind not in DERIVED] or None
            # Without the empty fields, so that a new one changes only the formats that fill it.
            gave[name].update(msgspec.json.encode({key: each for key, each in fields.items() if each is not None}))
    return {
        name: [format_named(name).version, given[name].hexdigest()[:16], gave[name].hexdigest()[:16]]
        for name in sorted(given)
    }


def unversioned(recorded, found):
    """The formats whose reader gives something else for the same input, under the same version."""
    return [name for name, now in found.items() if (was := recorded.get(name)) and was[:2] == now[:2] and was != now]


def record_afresh():
    data = Path(os.environ.get("JCR_TEST_DATA") or ROOT.parent / "shared" / "data")
    recorded = json.loads(RECORD.read_text("utf-8"))
    found = {"made up": digests(made_up_sources()), "public": digests(public_sources(data))}
    if not found["public"]:
        raise SystemExit(f"The public test data is not in {data}. JCR_TEST_DATA can name its folder.")
    if names := {name for part in found for name in unversioned(recorded[part], found[part])}:
        raise SystemExit(f"First raise the version of {', '.join(sorted(names))}: the output has changed.")
    # One line a format.
    text = json.dumps(found, indent=1).replace("\n   ", " ").replace("[ ", "[").replace("\n  ]", "]")
    RECORD.write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    record_afresh()
