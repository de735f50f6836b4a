"""All that needs attention, a kind at a time."""

from datasette.utils.asgi import NotFound, Response

from datasette_plugins.choice import Choice, options
from datasette_plugins.concerns import FINDERS, WORDS, Wanted, kinds
from datasette_plugins.visit import Visit

_PAGE, _SECONDS = 100, 5


def attention(visit: Visit) -> Response:
    kind, choice = visit.args.get("kind", "risky"), Choice(visit.args)
    if kind not in kinds(visit):
        raise NotFound(f"The kinds are {', '.join(kinds(visit))}.")
    return visit.render(
        "attention.html",
        title="Needs attention",
        kind=kind,
        kinds=kinds(visit),
        found=FINDERS[kind](visit, Wanted(choice, visit.number("skip", 0), _PAGE, _SECONDS)),
        choice=choice,
        options=options(visit.db),
        **WORDS,
    )
