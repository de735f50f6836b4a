"""`log`: commits, and the sessions behind them."""

import gc
from pathlib import Path

import click

from jcr_ledger.cli.caveats import note_missing_text
from jcr_ledger.cli.options import find_places, json_option, ledger_option
from jcr_ledger.cli.terminal import MINUTE, local_time, note, print_json, print_table, width

_SESSIONS_SHOWN = 3


class _WithGitArguments(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Click would drop a `--`, which git needs to tell paths from revisions.
        at = args.index("--") if "--" in args else len(args)
        paths = [word for word in args[at:] if word != "--json"]
        return super().parse_args(ctx, [*args[:at], *(word for word in args[at:] if word == "--json"), "--", *paths])


@click.command(cls=_WithGitArguments, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[GIT-LOG-ARGUMENTS]...")
@ledger_option
@json_option
def log(arguments: tuple[str, ...], ledger: Path | None, as_json: bool) -> None:
    """List this repository's commits with the sessions behind them.

    It takes the arguments with which `git log` chooses commits. With none, it lists the newest 30.
    BASIS is what ties a commit to its sessions: its hash, its message and time, or the lines that it adds.

    \b
    jcr-ledger log
    jcr-ledger log main..HEAD
    jcr-ledger log --since=1.week -- src/
    """
    from jcr_ledger.access.reading import reading
    from jcr_ledger.cli.commit_text import note_if_shallow, tracer_of
    from jcr_ledger.git.commits import list_commits
    from jcr_ledger.git.repository import Repository
    from jcr_ledger.plurals import count_of
    from jcr_ledger.store.queries import short_ids

    # Tracing makes large sets of lines, which the collector would search again and again.
    gc.disable()
    click.get_current_context().call_on_close(gc.enable)
    places, repository = find_places(ledger), Repository()
    is_glance = not arguments and not as_json
    commits = list_commits(repository, ("-30",) if is_glance else arguments)
    with reading(places.ledger) as db:
        origins = tracer_of(db, repository, places).origins(commits)
        note_if_shallow(repository)
        if as_json:
            print_json([origin.as_json() for origin in origins])
        elif origins:
            short = short_ids(db)
            rows = [
                (
                    each.commit.hash[:10], local_time(each.commit.as_json()["time"], MINUTE),
                    _listed([short[session_id] for session_id in each.sessions]), each.basis, each.commit.subject,
                )
                for each in origins
            ]  # fmt: skip
            print_table(("COMMIT", "TIME", "SESSIONS", "BASIS", "SUBJECT"), rows, width(), fixed=4)
            traced, which = sum(bool(each.sessions) for each in origins), count_of(len(origins), "commit")
            which = f"the newest {which}" if is_glance and len(origins) == 30 else which
            click.secho(
                f"\nA session is known for {traced:,} of {which}. `jcr-ledger why COMMIT` shows more.", dim=True
            )
        else:
            note("Git lists no commits for that.")
        note_missing_text(db)


def _listed(sessions: list[str]) -> str:
    more = len(sessions) - _SESSIONS_SHOWN
    return (" ".join(sessions[:_SESSIONS_SHOWN]) or "-") + (f" +{more}" if more > 0 else "")
