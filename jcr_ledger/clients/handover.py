"""A session can end by handing its work to a fresh one. Only the fresh one's first message may show that it did."""

from jcr_ledger.clients.reader import ParsedStep

# The field of the step's `data` that names the earlier session.
FOLLOWS = "follows"


def handover_key(earlier_session: str) -> str:
    return f"handover {earlier_session}"


def handover(earlier_session: str, task: str) -> ParsedStep:
    """The earlier session finds the step by its key. The weight keeps two handovers from being taken for copies."""
    step = ParsedStep("agent_task", "agent", task, handover_key(earlier_session), weight=len(task))
    step.data = {FOLLOWS: earlier_session}
    return step
