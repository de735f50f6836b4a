"""`create-event`, with jep-runtime's flags."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from jcr_ledger.cli.options import (
    A_FILE,
    ANY_FILE,
    find_places,
    json_option,
    ledger_option,
)
from jcr_ledger.cli.terminal import print_json, refuse

if TYPE_CHECKING:
    from jcr_ledger.jep_format.declared import Verb


def _json_object(_context: click.Context, _option: click.Parameter, text: str) -> dict[str, Any]:
    from jcr_ledger.jep_format.lines import read_line

    line = read_line(text.encode(errors="surrogateescape"))
    if line.code or line.record is None:
        raise click.BadParameter(line.detail)
    return line.record


@click.command("create-event")
@click.option("--type", "verb", required=True, type=click.Choice("JDTV"), help="Judge, delegate, terminate or verify.")
@click.option("--actor", required=True, help="Who acts.")
@click.option("--subject", required=True, help="Who is given authority, loses it, or is checked.")
@click.option("--agent-id", help="The agent that is concerned.")
@click.option("--session-id", default="declared", show_default=True, help="Authority holds within one session.")
@click.option("--scope-json", "scope", default="{}", callback=_json_object, help="actions, resources, valid_until.")
@click.option("--intent-json", "intent", default="{}", callback=_json_object, help="What for, as a JSON object.")
@click.option("--justification", default="", help="Why, in words.")
@click.option("--profile", default="mock", help="The identity adapter.  [default: mock, which proves nothing]")
@click.option("--credential-reference", help="What the adapter resolves to the actor.")
@click.option("--keyring", type=A_FILE, help="For --profile ed25519: it holds a key whose kid is the actor.")
@click.option("--previous-event-hash", help="Refuse unless this is the hash of the last event.")
@click.option("--archive", type=ANY_FILE, help="Append here, and not to the ledger.")
@ledger_option
@json_option
def create_event(
    verb: "Verb",
    actor: str,
    subject: str,
    agent_id: str | None,
    session_id: str,
    scope: dict[str, Any],
    intent: dict[str, Any],
    justification: str,
    profile: str,
    credential_reference: str | None,
    keyring: Path | None,
    previous_event_hash: str | None,
    archive: Path | None,
    ledger: Path | None,
    as_json: bool,
) -> None:
    """Record a judgment, delegation, termination or check.

    The event is printed as JSON. A delegation is linked to the actor's grant, or to the one that
    parent_event_hash names in --intent-json. An event that breaks a rule is refused with exit status 1.

    \b
    jcr-ledger create-event --type J --actor human:owner --subject agent:planner \\
        --scope-json '{"actions": ["read", "write"]}'
    jcr-ledger create-event --type D --actor agent:planner --subject agent:reader \\
        --scope-json '{"actions": ["read"]}'
    """
    from jcr_ledger.declare import RefusedError, Session

    session = Session(session_id, archive=archive, ledger=find_places(ledger).ledger, profile=profile, keyring=keyring)
    given = {"agent_id": agent_id, "credential": credential_reference, "after": previous_event_hash}
    try:
        event = session.write(verb, actor, subject, scope=scope, intent=intent, result={}, why=justification, **given)
    except RefusedError as error:
        refuse(str(error))
    print_json(event.as_json())
