"""Ways to look inside a remote, and to compare ledgers whole."""

from pathlib import Path

import msgspec

from jcr_ledger.compression import zstd


def objects_in(remote, pattern="*"):
    return sorted(path for path in Path(remote).rglob(pattern) if path.is_file())


def remote_bytes(remote):
    """Every object's name and content, with segments and the chunks in them unpacked."""
    parts = []
    for path in objects_in(remote):
        parts += [bytes(path.relative_to(remote)), content := path.read_bytes()]
        if path.suffix == ".zst":
            parts.append(unpacked := zstd.decompress(content))
            parts += [zstd.decompress(data) for _, data in msgspec.msgpack.decode(unpacked).get("chunks", ())]
    return b"\n".join(parts)


def every_view(jcr):
    names = jcr.column("SELECT name FROM sqlite_master WHERE type = 'view'")
    return {name: sorted(jcr.rows(f"SELECT * FROM {name}"), key=repr) for name in names}


def flip_a_byte(path, at=None):
    content = bytearray(path.read_bytes())
    content[len(content) // 2 if at is None else at] ^= 1
    path.write_bytes(content)
