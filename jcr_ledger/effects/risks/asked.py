"""Everyday work on a default branch is no news to the person who asked for it. Other risks stay severe even then."""

import re

from jcr_ledger.replies import agreed_part

KINDS_TO_ASK_FOR = ("default_branch", "remote_delete")

# Only the start of a prompt is taken for the request. The rest is often a pasted log or plan.
_MAX_PROMPT = 600
_MERGE = re.compile(r"\bmerged?\b(?! conflict| request)")
_PUSH = re.compile(r"\bpush(?:ed)?\b[^.\n]{0,40}\b(?:main|master|trunk)\b")
# "Commit and push" names no branch, so it means the one that is checked out.
_PUSH_HERE = re.compile(r"\bpush(?: (?:it|this|that|them|everything|(?:the |these )?changes))?(?: now)?(?:[.!?,]|\s*$)")
_OTHER_BRANCH = re.compile(r"\b(?:branch|pr|pull request|merge request)\b")
_REFUSAL = re.compile(r"(?:n['\u2019]?t|\bnot|\bnever|\bno|\bwithout|\bbefore|\bunless)\b[^.\n]{0,40}\b(?:merg|push)")


def was_asked_for(kind: str, evidence: str, prompt: str, said_before: str | None) -> bool:
    """Whether the prompt asks for this merge or push, or for a merge after which this branch is deleted.

    `said_before` is how the agent ended its turn. What the prompt says yes to counts as asked for.
    """
    request = f"{prompt[:_MAX_PROMPT]}\n{agreed_part(said_before or '', prompt)}".lower().strip()
    if _REFUSAL.search(request):
        return False
    if kind == "default_branch":
        is_here = _PUSH_HERE.search(request) and not _OTHER_BRANCH.search(request) and ":" not in evidence
        return bool(_MERGE.search(request) or ((_PUSH.search(request) or is_here) and "push" in evidence.split()))
    is_branch = kind == "remote_delete" and evidence.startswith("git ") and not _PUSH.search(evidence)
    return is_branch and _MERGE.search(request) is not None
