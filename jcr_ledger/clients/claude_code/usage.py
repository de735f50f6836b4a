"""The tokens that one of Claude's responses used."""

from collections.abc import Iterator

from jcr_ledger.clients.reader import Tokens
from jcr_ledger.clients.records import Json, identifier, integer, objects


def tokens_of(usage: Json) -> Tokens:
    return Tokens(
        integer(usage.get("input_tokens")),
        integer(usage.get("output_tokens")),
        integer(usage.get("cache_read_input_tokens")),
        integer(usage.get("cache_creation_input_tokens")),
    )


def side_requests(record: Json, usage: Json, model: str | None) -> Iterator[tuple[int, str | None, Tokens]]:
    """The number, model and tokens of each request that the API made on the way, and left out of the totals."""
    for number, part in enumerate(objects(usage.get("iterations"))):
        if part.get("type") == "advisor_message":
            yield number, identifier(part.get("model") or record.get("advisorModel")), tokens_of(part)
        elif part.get("type") == "compaction":
            yield number, identifier(part.get("model")) or model, tokens_of(part)
