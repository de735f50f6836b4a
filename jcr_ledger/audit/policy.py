"""A policy: each key names a check, and its value is that check's setting.

A check is a function of a session and a setting that yields findings. The annotation of its second
parameter says what the setting must be. Other packages add theirs under the entry point `jcr_ledger.checks`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from hashlib import sha256
from inspect import Parameter, signature
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from jcr_ledger.audit import effect_checks, risks, tool_checks
from jcr_ledger.audit.findings import Finding
from jcr_ledger.audit.patterns import PLACEHOLDER, HostPattern, PathPattern, Spelling, TextPattern
from jcr_ledger.audit.permissions import PermissionRule
from jcr_ledger.audit.policy_file import read_policy_file
from jcr_ledger.audit.session import Session
from jcr_ledger.audit.tools import likely_meant
from jcr_ledger.clients.claude_code.permission_rules import LOOK_ALIKES, PERMISSIONS_KEY, SETTINGS_KEY, anchor_of
from jcr_ledger.errors import InputError
from jcr_ledger.places import Places
from jcr_ledger.privacy.policy import Privacy
from jcr_ledger.privacy.redactor import Redactor
from jcr_ledger.sources.fingerprints import Marker
from jcr_ledger.sources.settings import load_privacy
from jcr_ledger.trust.keys import Keys

ENTRY_POINTS = "jcr_ledger.checks"

Check = Callable[[Session, Any], Iterable[Finding]]

CHECKS: dict[str, Check] = {
    check.__name__: check
    for check in (
        tool_checks.approved_tools,
        tool_checks.denied_tools,
        tool_checks.approved_mcp_servers,
        tool_checks.denied_mcp_servers,
        effect_checks.restricted_paths,
        tool_checks.max_autonomous_turns,
        effect_checks.restricted_reads,
        effect_checks.allowed_hosts,
        effect_checks.denied_hosts,
        tool_checks.denied_permission_modes,
        tool_checks.require_human_approval,
        effect_checks.required_additions,
        effect_checks.forbidden_additions,
        tool_checks.permissions,
        risks.fail_on,
    )
}


class Rule(NamedTuple):
    key: str
    check: Check
    setting: Any


@dataclass
class Policy:
    path: Path
    data: dict[str, Any]
    # None if there is no file, and the only rule came from the command line.
    digest: str | None
    rules: list[Rule] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # If the policy names something that redaction hides, it can only be checked in sessions redacted with this key.
    privacy_key_id: str | None = None


def local_spelling(places: Places) -> Spelling:
    redactor = Redactor(Keys.throwaway(places.trust).privacy, Privacy(patterns=load_privacy(places.config).patterns))
    return Spelling(str(Path.home()), redactor.redact_text)


def load_policy(path: Path, places: Places) -> Policy:
    data, content = read_policy_file(path)
    return policy_from(path, data, f"sha256:{sha256(content).hexdigest()}", places)


def policy_from(path: Path, data: dict[str, Any], digest: str | None, places: Places) -> Policy:
    policy, local = Policy(path, data, digest), local_spelling(places)

    def redact(text: str) -> str:
        redacted = local.redact(text)
        if set(PLACEHOLDER.findall(redacted)) - {"user", *PLACEHOLDER.findall(text)}:
            policy.privacy_key_id = Marker(Keys.throwaway(places.trust).privacy).key_id
        return redacted

    spelling = Spelling(local.home, redact, anchor_of(path))
    for key, value in data.items():
        try:
            if key == "permissions" and isinstance(value, dict) and isinstance(value.get("deny"), list):
                value = {**value, "deny": list(_well_formed(value["deny"], spelling, policy.warnings))}
            if (check := _find_check(key, is_settings="permissions" in data)) and value is not None:
                policy.rules.append(Rule(key, check, _setting(check, value, spelling)))
            elif check or key in LOOK_ALIKES:
                policy.warnings.append(f"`{key}` is not enforced" + (": it has no value" if check else ""))
        except msgspec.ValidationError as error:
            cause, _, place = str(error).partition(" - at ")
            raise InputError(f"{path}: `{key}{place.rpartition('$')[2].strip('`')}`: {cause}") from None
        except UnicodeError:
            raise InputError(f"{path}: `{key}` holds an escape that is no character") from None
        except ValueError as error:
            raise InputError(f"{path}: {error}") from None
    policy.warnings += _misspellings(policy.rules)
    if all(rule.setting == tool_checks.Permissions() for rule in policy.rules):
        policy.warnings.append("it sets no rule, so nothing can violate it")
    return policy


def failing_on(severity: str, policy: Policy | None, places: Places) -> Policy:
    """The policy, if there is one, with `fail_on` set."""
    policy = policy or Policy(Path(), {}, None)
    return policy_from(policy.path, {**policy.data, "fail_on": severity}, policy.digest, places)


def _well_formed(entries: list[Any], spelling: Spelling, warnings: list[str]) -> Iterator[Any]:
    """A client skips a rule of its settings that it cannot read, and enforces the others."""
    for number, entry in enumerate(entries):
        try:
            _setting(tool_checks.denied_tools, [entry], spelling)
        except msgspec.ValidationError as error:
            warnings.append(f"`permissions.deny[{number}]` is skipped: {str(error).partition(' - at ')[0]}")
        else:
            yield entry


def _misspellings(rules: list[Rule]) -> Iterator[str]:
    for rule in rules:
        entries = rule.setting.deny if isinstance(rule.setting, tool_checks.Permissions) else rule.setting
        for entry in entries if isinstance(entries, list) else ():
            if isinstance(entry, PermissionRule) and (meant := likely_meant(entry.tool)):
                yield f"`{entry.tool}` in `{rule.key}` is no built-in tool, and may be meant for `{meant}`"


def _find_check(key: str, is_settings: bool) -> Check | None:
    if key in CHECKS:
        return CHECKS[key]
    from importlib.metadata import entry_points

    added = entry_points(group=ENTRY_POINTS)
    if key in added.names:
        try:
            check: Check = added[key].load()
        except Exception as error:
            raise ValueError(f"the check for `{key}` could not be loaded: {error!r}") from None
        return check
    known = [*CHECKS, *added.names]
    in_snake_case = re.sub(r"(?=[A-Z])", "_", key).lower()
    is_foreign = SETTINGS_KEY.fullmatch(key) and not get_close_matches(in_snake_case, known, cutoff=0.85)
    if key == "$schema" or (is_settings and (is_foreign or key in LOOK_ALIKES)):
        return None
    close = get_close_matches(in_snake_case, known, n=1)
    advice = f"Did you mean `{close[0]}`?" if close else f"The keys are {', '.join(known)}."
    raise ValueError(f"`{key}` is not a policy key. {advice}")


def _setting(check: Check, value: object, spelling: Spelling) -> Any:
    def build(kind: type, given: object) -> object:
        if given == "" or (isinstance(given, str) and given.isspace() and kind is not TextPattern):
            raise ValueError("An entry is empty")
        if kind is TextPattern:
            return TextPattern(given, spelling)
        if kind not in (PathPattern, HostPattern, PermissionRule):
            raise NotImplementedError
        if not isinstance(given, str):
            raise TypeError(f"Expected `str`, got `{type(given).__name__}`")
        # Half of a surrogate pair is refused here, where the entry can be named.
        return kind(given.encode().decode(), spelling)

    if check is tool_checks.permissions and isinstance(value, dict):
        for key in value:
            if not PERMISSIONS_KEY.fullmatch(key):
                raise ValueError(f"`permissions.{key}` is not a key. Did you mean `deny`?")
    wanted = [*signature(check, eval_str=True).parameters.values()][1].annotation
    return msgspec.convert(value, Any if wanted is Parameter.empty else wanted, dec_hook=build)
