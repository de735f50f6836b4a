"""The words that the terminal, Markdown and the home page share."""

from collections.abc import Callable

from jcr_ledger.money import dollars
from jcr_ledger.plurals import count_of
from jcr_ledger.report.building import Report
from jcr_ledger.report.usage import Usage

GROUPINGS = ("day", "repository", "model", "client")
_NAMED_MODELS = 3


def attention(report: Report) -> str:
    counts = (
        report.incidents and count_of(len(report.incidents), "incident"),
        report.secrets and f"{count_of(len(report.secrets), 'secret')} to rotate",
        report.rewritten and count_of(len(report.rewritten), "rewritten transcript"),
    )
    return ", ".join(each for each in counts if each) or "No incident, likely secret or rewritten transcript"


def work(total: Usage) -> str:
    counts = [count_of(total.sessions, "session"), count_of(total.tool_calls, "call")]
    files = total.files_changed
    counts.append(count_of(total.edits, "edit") if files is None else f"{count_of(files, 'file')} changed")
    if total.cost_usd is not None:
        counts.append(f"{dollars(total.cost_usd, total.unpriced_responses)} at list prices")
    return ", ".join(counts)


def unpriced(models: dict[str | None, int], quote: Callable[[str], str] = str) -> str:
    """What the cost leaves out, if anything."""
    named = [f"{quote(name or 'unknown model')} ({count_of(count, 'response')})" for name, count in models.items()]
    rest = len(named) - _NAMED_MODELS
    return f"No price for {', '.join(named[:_NAMED_MODELS])}{f' and {rest:,} more' if rest > 0 else ''}." * bool(named)


def headings(by: str) -> list[str]:
    counts = ["Responses", "Input", "Cached", "Output"] if by == "model" else ["Prompts", "Calls", "Files"]
    return [by.capitalize(), "Sessions", *counts, "Cost"]


def cells(by: str, usage: Usage) -> list[str]:
    """Under all of `headings` but the first."""
    if by == "model":
        tokens = usage.input_tokens + usage.cache_write_tokens, usage.cache_read_tokens, usage.output_tokens
        counts = [f"{usage.responses:,}", *map(_rounded, tokens)]
    else:
        files = "" if usage.files_changed is None else f"{usage.files_changed:,}"
        counts = [f"{usage.prompts:,}", f"{usage.tool_calls:,}", files]
    return [f"{usage.sessions:,}", *counts, dollars(usage.cost_usd, usage.unpriced_responses)]


def _rounded(tokens: int) -> str:
    size, unit = next((each for each in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if tokens >= each[0]), (1, ""))
    return f"{tokens / size:,.1f}{unit}" if unit else str(tokens)
