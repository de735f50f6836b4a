"""Everyday work on a default branch is no news to the person who asked for it. Other risks stay severe even then."""

import re

# Only the start of a prompt is taken for the request. The rest is often a pasted log or plan.
_MAX_PROMPT = 600
_MERGE = re.compile(r"\bmerged?\b(?! conflict| request)")
_PUSH = re.compile(r"\bpush(?:ed)?\b[^.\n]{0,40}\b(?:main|master|trunk)\b")
_REFUSAL = re.compile(r"(?:n['\u2019]?t|\bnot|\bnever|\bno|\bwithout|\bbefore|\bunless)\b[^.\n]{0,40}\b(?:merg|push)")


def was_asked_for(kind: str, evidence: str, prompt: str) -> bool:
    """Whether the prompt asks for this merge or push, or for a merge after which this branch is deleted."""
    request = prompt[:_MAX_PROMPT].lower()
    if _REFUSAL.search(request):
        return False
    if kind == "default_branch":
        return bool(_MERGE.search(request) or (_PUSH.search(request) and " push " in evidence))
    is_branch = kind == "remote_delete" and evidence.startswith("git ") and not _PUSH.search(evidence)
    return is_branch and _MERGE.search(request) is not None
