import gzip
from pathlib import Path

from transcripts import Claude


def test_a_gzipped_transcript_in_a_folder_is_the_same_source(jcr):
    live = Claude().prompt("Tidy up").run("ls")
    jcr("import", live.write("plain"))
    Path("packed").mkdir()
    Path(f"packed/{live.file_name}.gz").write_bytes(gzip.compress(b"".join(live.run("pwd").lines())))
    assert jcr.json("import", "packed")["files"]["grown"] == 1
    assert jcr.column("SELECT tool_calls FROM sessions") == [2]


def test_an_archive_among_a_sessions_files_is_not_unpacked(jcr):
    path = Claude().prompt("Fetch it").write("in")
    (folder := path.with_suffix("") / "tool-results").mkdir(parents=True)
    (folder / "download.gz").write_bytes(packed := gzip.compress(b"x" * 5000)[:-4])
    assert jcr.json("import", "in")["bytes_read"] == path.stat().st_size + len(packed)


def test_utf16_that_ends_in_half_a_character_is_read_on_later(jcr):
    text = b"".join(Claude().prompt("Hello").prompt("SMILE").lines()).decode().replace("SMILE", "\N{GRINNING FACE}")
    data = text.encode("utf-16")
    middle = data.index("\N{GRINNING FACE}".encode("utf-16")[2:])
    for end in (middle + 1, middle + 2, None):
        Path("run.jsonl").write_bytes(data[:end])
        assert not jcr.json("import", "run.jsonl")["rewritten"]
    assert jcr.column("SELECT text FROM timeline") == ["Hello", "\N{GRINNING FACE}"]
