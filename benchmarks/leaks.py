"""Plants made-up secrets in real transcripts, imports and exports them, and has detect-secrets scan the export.

python benchmarks/leaks.py FOLDER
"""

import json
import random
import re
import string
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from click.testing import CliRunner
from detect_secrets.plugins.keyword import CONFIG_DENYLIST_REGEX_TO_GROUP as IN_SETTINGS
from detect_secrets.plugins.keyword import KeywordDetector
from detect_secrets.settings import default_settings, get_plugins, get_settings
from measuring import ours, scratch_environment

from jcr_ledger.cli.main import cli

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from redaction_cases import PRIVATE_KEYS, TOKENS
from redaction_layouts import DRESSINGS, LAYOUTS

# The entropy detectors report every id and hash, of which a transcript has thousands.
NOISY = ("Base64HighEntropyString", "HexHighEntropyString", "IPPublicDetector")
PLACEHOLDER = re.compile(r"\[(?:[a-z0-9-]+:[0-9a-f]{6}|user)\]")
HIDDEN = "HIDDEN"
LONGEST_LINE = 2000


def made_up(chance: random.Random) -> Iterator[tuple[str, str]]:
    """Texts, each with the value in it that must go."""
    for case in (*TOKENS.values(), *PRIVATE_KEYS.values()):
        yield case.text, case.hidden[0]
    dressings = [dress for name, dress in DRESSINGS.items() if name != "coloured words"]
    for layout in LAYOUTS * 4:
        value = "".join(chance.choices(string.ascii_letters + string.digits, k=chance.randrange(16, 33)))
        yield chance.choice(dressings)(layout.replace("§", value)), value


def outputs(record: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """The fields that hold a tool's output."""
    if isinstance(record, dict):
        field = {"tool_result": "content", "function_call_output": "output"}.get(str(record.get("type")))
        if field and isinstance(record.get(field), str):
            yield record, field
    for each in record.values() if isinstance(record, dict) else record if isinstance(record, list) else ():
        yield from outputs(each)


def records_of(path: Path) -> Iterator[Any]:
    for line in path.read_bytes().splitlines():
        try:
            yield json.loads(line)
        except ValueError:
            continue


def plant(source: Path, folder: Path) -> list[str]:
    """Copy the main transcripts, with a secret after the output of some calls."""
    chance = random.Random(1)
    paths = [path for path in sorted(source.rglob("*.jsonl")) if not path.name.startswith("agent-")]
    files = {path.relative_to(source): list(records_of(path)) for path in paths}
    secrets = list(made_up(chance))
    places = chance.sample(list(outputs(list(files.values()))), len(secrets))
    for (holder, field), (text, _) in zip(places, secrets, strict=True):
        holder[field] += f"\n\n{text}\n"
    for name, records in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(json.dumps(each) + "\n" for each in records), "utf-8")
    return [value for _, value in secrets]


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for each in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from strings(each)


def lines_in(folder: Path) -> set[str]:
    """The scanner reads text by the line, and would see nothing through JSON's escapes."""
    texts = (text for path in folder.rglob("*.jsonl") for text in strings(list(records_of(path))))
    return {line.strip() for text in texts for line in text.splitlines()}


def scan(lines: set[str]) -> set[str]:
    """The lines in which the scanner reports something other than a placeholder."""
    found = set()
    with default_settings():
        get_settings().disable_plugins(*NOISY)
        detectors, keywords = get_plugins(), KeywordDetector()
    for line in lines:
        # Straight from the detectors: no filter drops a report, and no value is tried against its provider.
        # The scanner would take `[secret:3f9a12]` for a name and its value.
        start = PLACEHOLDER.sub(HIDDEN, line[:LONGEST_LINE])
        reports = {value for each in detectors for value in each.analyze_string(start)}
        # By default it wants a value in quotes. In a file of settings it does not.
        reports.update(keywords.analyze_string(start, IN_SETTINGS))
        if any(HIDDEN not in value for value in reports):
            found.add(line)
    return found


def export_all(home: Path, folder: Path) -> None:
    """In this process, since starting one for each session would take most of the time."""
    folder.mkdir()
    for row in json.loads(ours(home, "query", "SELECT session_id FROM sessions", "--json").output):
        session = row["session_id"]
        arguments = ["export", session, "--format", "transcript", "-o", str(folder / f"{session}.jsonl")]
        result = CliRunner().invoke(cli, arguments, env=scratch_environment(home))
        if result.exit_code:
            sys.exit(result.output)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home, planted, exported = Path(scratch, "home"), Path(scratch, "planted"), Path(scratch, "exported")
        values = plant(Path(sys.argv[1]), planted)
        ours(home, "import", planted)
        export_all(home, exported)
        before, after = lines_in(planted), lines_in(exported)
    found = scan(before | after)
    ends = {end for value in values for end in (value[:8], value[-8:])}
    print("| | Lines | Planted values | Of those, reported | Other lines reported |\n" + "|---" * 5 + "|")
    for name, lines in (("Transcripts", before), ("Export", after)):
        leaking = {line for line in lines if any(line[at : at + 8] in ends for at in range(len(line)))}
        present, reported = held_by(leaking, values), held_by(leaking & found, values)
        print(f"| {name} | {len(lines):,} | {present:,} | {reported} | {len(lines & found - leaking)} |")
    print("\nPlanted values in the export:", *map(repr, sorted(leaking)), sep="\n")
    print("\nOther lines reported in the export:", *(repr(line[:160]) for line in sorted(after & found)), sep="\n")


def held_by(lines: set[str], values: list[str]) -> int:
    """How many of the values show their start or their end."""
    text = "\n".join(lines)
    return sum(value[:8] in text or value[-8:] in text for value in values)


if __name__ == "__main__":
    main()
