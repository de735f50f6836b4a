"""The rules of declared delegation, applied to one event after another.

1. A delegation names its parent, whose subject is its actor, in the same session and no earlier.
2. Its chain is the parent's, and then the parent's hash.
3. Its scope narrows the parent's, and has not expired.
4. A termination ends its subject in that session, and everyone that it delegated to. No later judgment or
   delegation is by or for any of them, or rests on what they were given.

These are jep-runtime's rules. They let an agent give itself anything with a judgment, so we also refuse to
write, and warn of, `overreach`:

5. Whoever was granted a scope can judge only while a grant holds, and can claim no more than it gives.
6. Once a session has a proven identity, it takes no unproven one.
"""

from collections import defaultdict
from collections.abc import Iterator

from jcr_ledger.jep_format.declared import Declared
from jcr_ledger.jep_format.identity import MOCK
from jcr_ledger.jep_format.lines import Json
from jcr_ledger.jep_format.scopes import LISTS, has_expired, widening
from jcr_ledger.trust.findings import Fault

PARENT = "parent_event_hash"

# A name within a session.
Holder = tuple[str, str]


class Authority:
    def __init__(self) -> None:
        self.by_hash: dict[str, Declared] = {}
        self.grants: defaultdict[Holder, list[Declared]] = defaultdict(list)
        self.ended: set[Holder] = set()
        self._delegates: defaultdict[Holder, set[str]] = defaultdict(set)
        # The scopes that each holder had from someone else.
        self._given: defaultdict[Holder, list[Json]] = defaultdict(list)
        self._proven_sessions: set[str] = set()

    def add(self, event: Declared) -> None:
        session = event.session_id
        self.by_hash[event.event_hash] = event
        if event.profile != MOCK:
            self._proven_sessions.add(session)
        if event.event_type in ("J", "D"):
            self.grants[session, event.subject].append(event)
            if event.actor != event.subject and event.authority_scope:
                self._given[session, event.subject].append(event.authority_scope)
        if event.event_type == "D":
            self._delegates[session, event.actor].add(event.subject)
        ending = [event.subject] if event.event_type == "T" else []
        for name in ending:
            if (session, name) not in self.ended:
                self.ended.add((session, name))
                ending += self._delegates[session, name]

    def live_grants(self) -> dict[Holder, Declared]:
        """The latest grant of each holder that was not ended."""
        return {holder: grants[-1] for holder, grants in self.grants.items() if grants and holder not in self.ended}

    def parent_for(self, event: Declared) -> Declared | None:
        """The actor's latest grant that allows this delegation, or failing that its latest."""
        grants = self.grants[event.session_id, event.actor][::-1]
        allowing = (grant for grant in grants if not widening(event.authority_scope, grant.authority_scope))
        return next(allowing, grants[0] if grants else None)

    def faults(self, event: Declared) -> Iterator[Fault]:
        if event.event_type == "D":
            yield from self._delegation_faults(event)
        if event.event_type in ("J", "D"):  # 4
            above = (self.by_hash[link].subject for link in event.delegation_chain if link in self.by_hash)
            names = (event.actor, event.subject, *above)
            if ended := [name for name in names if (event.session_id, name) in self.ended]:
                yield _fault(event, "terminated_authority", f"the authority of {ended[0]} was ended")

    def _delegation_faults(self, event: Declared) -> Iterator[Fault]:
        parent = self.by_hash.get(str(event.intent.get(PARENT)))
        if parent is None:  # 1
            yield _fault(event, "delegation_parent_missing", f"no earlier event gives {event.actor} this to pass on")
            return
        if (parent.session_id, parent.subject) != (event.session_id, event.actor):
            detail = f"its parent is for {parent.subject} in session {parent.session_id}"
            yield _fault(event, "delegation_actor_mismatch", detail)
        if event.timestamp < parent.timestamp:
            yield _fault(event, "delegation_precedes_parent", "it is dated before its parent")
        if event.delegation_chain != [*parent.delegation_chain, parent.event_hash]:  # 2
            yield _fault(event, "delegation_chain_mismatch", "its delegation_chain does not continue its parent's")
        if why := widening(event.authority_scope, parent.authority_scope):  # 3
            yield _fault(event, "scope_violation", why)
        elif has_expired(event.authority_scope, event.timestamp):
            yield _fault(event, "scope_expired", "its valid_until is not after its own time")

    def overreach(self, event: Declared) -> Iterator[Fault]:
        if event.profile == MOCK and event.session_id in self._proven_sessions:  # 6
            yield _fault(event, "unproven_identity", "earlier events of its session prove their actor, and it does not")
        given = self._given[event.session_id, event.actor] if event.event_type == "J" else []  # 5
        claims_anything, why = any(map(event.authority_scope.get, LISTS)), None
        for scope in reversed(given):
            if not has_expired(scope, event.timestamp):
                why = widening(event.authority_scope, scope) if claims_anything else None
                if why is None:
                    return
        if why:
            yield _fault(event, "scope_violation", f"it claims more than {event.actor} was given: {why}")
        elif given:
            yield _fault(event, "scope_expired", f"every grant to {event.actor} has expired")


def _fault(event: Declared, code: str, detail: str) -> Fault:
    return Fault(code, detail, event_id=event.event_id)
