"""`conformance-test`."""

from itertools import groupby

import click

from jcr_ledger.cli.options import (
    json_option,
)
from jcr_ledger.cli.terminal import plain, print_json

PROFILE = "jcr-ledger format 1"
NOTICE = "This checks our own JEP-style profile. It is not JEP Core, and no legal or compliance guarantee."


@click.command("conformance-test")
@json_option
def conformance_test(as_json: bool) -> None:
    """Run the shipped golden vectors, and print a report.

    They fix canonical bytes, hashes, signatures, checkpoints and replay output, and break each rule
    once. The exit status is 1 if any fails.

    \b
    jcr-ledger conformance-test
    """
    from jcr_ledger.jep.conformance import VECTORS, run_vectors

    results = run_vectors(VECTORS)
    failed = [result for result in results if not result.passed]
    if as_json:
        counts = {"total": len(results), "failed": len(failed)}
        listed = [{**result._asdict(), "passed": result.passed} for result in results]
        print_json({"profile": PROFILE, "passed": not failed, **counts, "results": listed, "notice": NOTICE})
    else:
        for group, members in groupby(results, key=lambda result: result.group):
            passes = [result.passed for result in members]
            click.secho(f"  {group:<18} {sum(passes):>3} of {len(passes):<3}", fg="green" if all(passes) else "red")
        for result in failed:
            click.echo(plain(f"FAILED {result.group}, {result.name}: expected {result.expected}, found {result.found}"))
        click.echo(f"\n{len(results) - len(failed)} of {len(results)} vectors of {PROFILE} pass.\n{NOTICE}")
    if failed:
        raise SystemExit(1)
