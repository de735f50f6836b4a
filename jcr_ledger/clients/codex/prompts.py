"""Who wrote a message in the user's role. Codex also puts its own words there, and those of other threads."""

import re

# Codex gives the model its instructions and surroundings in the user's role.
INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md|<[a-z_]+(?: instructions)?>.*</[a-z_ ]+>\s*\Z|Warning: apply_patch was)", re.DOTALL
)
# What an editor puts before the person's own words.
_IDE_CONTEXT = re.compile(
    r"\A\s*# (?:Context from my IDE setup|Files mentioned by the user):.*?\n## My request(?: for Codex)?:\s*", re.DOTALL
)
_ENVELOPE = re.compile(r"\s*<([a-z_]+)(?: [^<>]*)?>.*</\1>\s*\Z", re.DOTALL)
_SCHEDULED_RUN = re.compile(r"\s*Automation: [^\n]*\nAutomation ID: ")
# How the terminal and the app hand the model's own plan back to it, once a person has approved.
_PLAN = re.compile(r"A previous agent produced the plan below to accomplish|PLEASE IMPLEMENT THIS PLAN:\r?\n")

# A step's intent and actor.
Author = tuple[str, str]
BY_AGENT: Author = ("agent_task", "agent")
BY_CLIENT: Author = ("agent_task", "client")
NOTICE: Author = ("notice", "client")
_ENVELOPES = {
    "codex_delegation": BY_AGENT,
    **dict.fromkeys(("heartbeat", "automation", "goal_context", "codex_internal_context"), BY_CLIENT),
    **dict.fromkeys(("subagent_notification", "hook_prompt", "turn_aborted", "skill"), NOTICE),
    **dict.fromkeys(("environment_context", "user_instructions", "recommended_plugins"), NOTICE),
}


def author_of(text: str) -> Author:
    """Only a message that is wholly one of Codex's envelopes is not the person's, who may well quote one."""
    if _SCHEDULED_RUN.match(text):
        return BY_CLIENT
    if _PLAN.match(text):
        return BY_AGENT
    envelope = _ENVELOPE.match(text)
    return _ENVELOPES.get(envelope[1] if envelope else "", ("prompt", "human"))


def own_words(text: str) -> str:
    return _IDE_CONTEXT.sub("", text) or text
