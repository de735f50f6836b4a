"""A column of secrets in a table: CSV, Markdown, or what a database's client prints."""

from jcr_ledger.privacy.lines import content_before, lines_after, lines_before
from jcr_ledger.privacy.names import Holds
from jcr_ledger.privacy.spans import Passage, Span, pattern
from jcr_ledger.privacy.values import between, hide_if_secret

_MOST_ROWS = 1000
_HEADING = pattern(rb"[\w *`-]{0,40}(?:([,|])[\w *`-]{0,40})(?>\1[\w *`-]{0,40})*+(?=\r?\n)")
# Lines of code have commas too.
_IN_CODE = pattern(rb", |,\Z")
_RULER = pattern(rb"[-+|:= ]+\Z")
_PADDING = b" *`\"'"


def in_column(passage: Passage, name_start: int, name_end: int, kind: Holds) -> list[Span]:
    """Nothing unless the name heads a column."""
    text = passage.text
    before = content_before(text, name_start)[0]
    heading = _HEADING.match(text, name_start - len(before))
    if passage.is_command or not heading or heading.end() < name_end or _IN_CODE.search(heading[0]):
        return []
    separator, spans = heading[1], []
    column, width = before.count(separator), heading[0].count(separator)
    for above in lines_before(text, name_start, 1):
        if text.count(separator, above.start, above.end) == width and not _RULER.match(text, above.start, above.end):
            return []  # A row, and no heading.
    for line in lines_after(text, name_end, _MOST_ROWS):
        if _RULER.match(text, line.start, line.end):
            continue
        cells = text[line.start : line.end].split(separator)
        # A first cell such as `1 |` passes for a line's number, so the cells are counted from the right.
        place = column - (len(cells) == width and text.endswith(b"| ", 0, line.start))
        if place < 0 or len(cells) - place != width + 1 - column:
            break
        end = line.start + len(separator.join([*cells[:place], cells[place].rstrip(_PADDING)]))
        value = between(text, end - len(cells[place].strip(_PADDING)), end)
        spans += [] if b" " in value.text else hide_if_secret(value, kind)
    return spans
