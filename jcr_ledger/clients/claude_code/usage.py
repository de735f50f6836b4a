"""The tokens that one of Claude's responses used."""

from collections.abc import Iterator

from jcr_ledger.clients.reader import Tokens
from jcr_ledger.clients.records import Json, identifier, integer, obj, objects
from jcr_ledger.record.vocabulary import LONG_CACHE_WRITES


def tokens_of(usage: Json) -> Tokens:
    return Tokens(
        integer(usage.get("input_tokens")),
        integer(usage.get("output_tokens")),
        integer(usage.get("cache_read_input_tokens")),
        integer(usage.get("cache_creation_input_tokens")),
    )


def long_cache_writes(usage: Json) -> Json | None:
    """The `data` of its step."""
    count = integer(obj(usage.get("cache_creation")).get("ephemeral_1h_input_tokens"))
    return {LONG_CACHE_WRITES: count} if count else None


def side_requests(record: Json, usage: Json, model: str | None) -> Iterator[tuple[int, str | None, Json]]:
    """The number, model and usage of each request that the API made on the way, and left out of the totals."""
    for number, part in enumerate(objects(usage.get("iterations"))):
        if part.get("type") == "advisor_message":
            yield number, identifier(part.get("model") or record.get("advisorModel")), part
        elif part.get("type") == "compaction":
            yield number, identifier(part.get("model")) or model, part
