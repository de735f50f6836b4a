"""The templates and static files that the served pages and the HTML file share."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup

from jcr_ledger.money import dollars, session_cost
from jcr_ledger.plurals import count_of
from jcr_ledger.record.vocabulary import EVENT_TYPES
from jcr_ledger.replay import wording
from jcr_ledger.replay.calls import call_input
from jcr_ledger.replay.lineage import GRID
from jcr_ledger.replay.markup import markdown, visible
from jcr_ledger.replay.prompts import numbered
from jcr_ledger.replay.session import ROW_CHARACTERS

_HERE = Path(__file__).parent
# In the order in which they are loaded. `sql` is for Datasette's own pages.
_BUNDLES = {
    ("ledger", "css"): "colours base lists usage timeline inspector lineage phone team print",
    ("ledger", "js"): "theme shell memory print news choice search "
    "steps filter inspector player texts timeline live graph lineage",
    ("sql", "css"): "colours sql",
    ("sql", "js"): "theme",
}


def bundle(kind: str, name: str = "ledger") -> str:
    """All the style sheets, or all the scripts."""
    return "\n".join((_HERE / "static" / f"{part}.{kind}").read_text("utf-8") for part in _BUNDLES[name, kind].split())


def _shown(value: Any) -> Any:
    """Every value that a template prints passes through here."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return visible(value)
    return "" if value is None else value


@cache
def environment(*more_templates: Path) -> Environment:
    templates = Environment(
        loader=FileSystemLoader([*more_templates, _HERE / "templates"]),
        autoescape=True,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters.update(
        count=count_of,
        dollars=dollars,
        duration=wording.duration,
        folder=wording.folder_name,
        short_id=wording.short_id,
        headline=wording.headline,
        markdown=markdown,
        number=lambda number: f"{number:,}",
        opening=wording.opening,
        relative=wording.relative,
    )
    templates.globals.update(
        EVENT_TYPES=EVENT_TYPES,
        ROW_CHARACTERS=ROW_CHARACTERS,
        call_input=call_input,
        grid=GRID,
        numbered=numbered,
        seconds_between=wording.seconds_between,
        session_cost=session_cost,
        words=wording,
    )
    return templates
