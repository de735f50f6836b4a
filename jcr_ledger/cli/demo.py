"""The `demo` command."""

from pathlib import Path

import click

from jcr_ledger.cli.options import (
    read_policy,
)
from jcr_ledger.cli.serving import announce, no_open_option, port_option, until_stopped
from jcr_ledger.cli.terminal import note
from jcr_ledger.places import shipped


@click.command()
@port_option
@no_open_option
def demo(port: int | None, no_open: bool) -> None:
    """Browse example sessions, touching nothing of yours.

    They go into a temporary ledger, beside a tampered copy that fails verification. Both are
    removed when the demo stops.

    \b
    jcr-ledger demo
    """
    from tempfile import TemporaryDirectory

    from datasette_plugins.demo import make_demo
    from datasette_plugins.server import listen, make_datasette, run_server

    scratch = TemporaryDirectory(prefix="jcr-ledger-demo-", ignore_cleanup_errors=True)
    with until_stopped(), scratch as folder, listen(port) as listener:
        served = make_demo(Path(folder))
        rules = read_policy(shipped("examples") / "demo-policy.yaml", served["ledger"])
        note("While the demo runs, try these in another terminal:")
        note(f"  JCR_HOME={served['ledger'].ledger.parent} jcr-ledger replay last")
        note(f"  JCR_HOME={served['tampered'].ledger.parent} jcr-ledger verify")
        run_server(make_datasette(served, rules), listener, lambda url: announce(url, no_open))
