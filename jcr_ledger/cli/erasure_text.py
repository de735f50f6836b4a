"""What `import` and `watch` say about text that was stored earlier."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from jcr_ledger.plurals import count_of

if TYPE_CHECKING:
    from jcr_ledger.importer.report import Report


def erasure_news(report: "Report") -> Iterator[tuple[str, str]]:
    """Each with its label."""
    if report.redacted_again:
        where = f"from {count_of(len(report.redacted_again), 'earlier session')}, which an earlier release had missed"
        if report.secrets_found:
            yield "Redacted", f"{count_of(report.secrets_found, 'secret')} {where}. See `jcr-ledger secrets`"
        else:
            yield "Redacted", f"personal data {where}"
    if report.unscrubbed:
        yield "Erased", f"text is still on disk: {report.unscrubbed}. The next import tries again"
    if report.has_new_patterns:
        yield "Patterns", "a new one applies from now on. To apply it to stored text, run `jcr-ledger erase --patterns`"
