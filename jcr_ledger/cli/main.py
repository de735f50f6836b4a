"""The `jcr-ledger` command. Each command imports what it needs when it runs, which keeps start-up quick."""

from importlib import import_module
from keyword import iskeyword
from pathlib import Path
from textwrap import TextWrapper
from typing import Any

import click

from jcr_ledger.cli.options import ledger_option
from jcr_ledger.cli.progress import TerminalDisplay
from jcr_ledger.cli.terminal import fail
from jcr_ledger.errors import LedgerError
from jcr_ledger.places import Places
from jcr_ledger.progress import display

# Each command is in the module of its name, with _ for -.
JOBS = {
    "Record": (
        "setup",
        "status",
        "import",
        "watch",
        "hook",
        "proxy",
        "create-event",
        "reread",
    ),
    "Look": (
        "report",
        "list",
        "replay",
        "search",
        "log",
        "why",
        "blame",
        "query",
        "serve",
        "demo",
    ),
    "Get back": ("recover", "restore"),
    "Audit": ("audit", "secrets", "versions", "diff"),
    "Prove": (
        "verify",
        "checkpoint",
        "prove",
        "trust",
        "keygen",
        "rotate-key",
        "public-keys",
        "sign",
        "conformance-test",
    ),
    "Share and keep": (
        "export",
        "branch",
        "pack",
        "unpack",
        "push",
        "clone",
        "collect",
        "backup",
        "erase",
    ),
}
NAMES = [name for names in JOBS.values() for name in names]
# The main help describes these, and only names the rest.
EVERYDAY = ("setup", "status", "import", "report", "list", "replay", "why", "recover", "search", "serve", "verify")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return NAMES

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in NAMES:
            return None
        module = f"{cmd_name}_" if iskeyword(cmd_name) else cmd_name.replace("-", "_")
        members = vars(import_module(f"jcr_ledger.cli.{module}")).values()
        return next((each for each in members if isinstance(each, click.Command) and each.name == cmd_name), None)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in NAMES and not args[0].startswith("-") and not ctx.resilient_parsing:
            from difflib import get_close_matches

            if close := get_close_matches(args[0].lower(), NAMES, n=1):
                ctx.fail(f"No such command {args[0]!r}. Did you mean {close[0]!r}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Everyday commands"):
            commands = ((name, self.get_command(ctx, name)) for name in EVERYDAY)
            formatter.write_dl([(name, each.get_short_help_str(80)) for name, each in commands if each])
        with formatter.section("More commands"):
            longest = max(map(len, JOBS))
            for job, names in JOBS.items():
                others, heading = ", ".join(name for name in names if name not in EVERYDAY), f"  {job:<{longest}}  "
                # Click's own wrapping would break a name at its hyphen.
                layout = TextWrapper(formatter.width, heading, " " * len(heading), break_on_hyphens=False)
                formatter.write("".join(f"{line}\n" for line in layout.wrap(others)))

    def invoke(self, ctx: click.Context) -> Any:
        display.set(TerminalDisplay())
        try:
            return super().invoke(ctx)
        except LedgerError as error:
            fail(str(error))
        except BrokenPipeError:
            raise
        except OSError as error:
            fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        except KeyboardInterrupt:
            click.echo("\nStopped.", err=True)
            ctx.exit(130)
        except click.Abort:
            fail("Nothing was changed.")
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            # A doctored ledger can hold anything anywhere. With a sound one, this is a fault of ours.
            if not _is_broken(ctx.obj):
                raise
            fail("The ledger is too damaged for this. Run `jcr-ledger verify` to see what changed.")
        raise SystemExit(2)


def _is_broken(places: Places | None) -> bool:
    from jcr_ledger.verify.ledger import verify_ledger

    try:
        return places is not None and places.ledger.exists() and bool(verify_ledger(places).findings)
    except LedgerError:
        return True


@click.group(cls=Commands)
@click.version_option(package_name="jcr-ledger")
@ledger_option
def cli(ledger: Path | None) -> None:
    """A flight recorder for AI coding agents: what they did, who allowed it, and whether the record was changed.

    \b
    jcr-ledger setup         record every agent session, from now on
    jcr-ledger report        what needs attention, and what it all cost
    jcr-ledger recover PATH  get back a file that an agent destroyed
    jcr-ledger verify        check that the record was not changed

    Each command's --help has examples. Exit status 1 is a finding, and 2 an error.
    """


def run() -> None:
    try:
        cli(prog_name="jcr-ledger")
    except Exception:
        import traceback

        # Python's own status would be 1, which says that something was found.
        traceback.print_exc()
        fail("This is a fault in jcr-ledger, and not a finding. Please report it with the lines above.")
        raise SystemExit(2) from None
