"""Programs that run a command somewhere else: on another host, in a cluster, or in a container."""

from typing import NamedTuple

from jcr_ledger.effects.found import Place
from jcr_ledger.effects.options import split

SSH_VALUED = "B b c D E e F I i J L l m O o P p Q R S W w"
# With these, ssh answers from its own configuration, or only forwards ports.
_SSH_RUNS_NOTHING = "G V Q O N W"


class Entry(NamedTuple):
    place: Place
    name: str
    # A line of shell, or a program and its arguments. Empty for a shell that reads its standard input.
    command: str | list[str]


class _Way(NamedTuple):
    """How one subcommand says where to go, and what to run there."""

    place: Place
    # Its options that take a value.
    valued: str
    # The option that holds the command. Without it, the command follows the target.
    command_option: str = ""
    # The option that holds the target. Without it, the target is the first operand.
    target_option: str = ""


_DOCKER_VALUED = (
    "e u w v p l m h env env-file user workdir volume mount publish label name network net entrypoint platform memory"
    " cpus hostname index add-host restart pull gpus cap-add device"
)
_KUBECTL_VALUED = "n c f namespace container context kubeconfig cluster user pod-running-timeout"
_DOCKERS = ("docker", "podman", "nerdctl", "docker compose", "podman compose", "docker container", "docker-compose")
_WAYS = {
    **{f"{tool} exec": _Way("container", _DOCKER_VALUED) for tool in _DOCKERS},
    **{f"{tool} run": _Way("new container", _DOCKER_VALUED) for tool in _DOCKERS},
    **dict.fromkeys(("lxc exec", "incus exec", "multipass exec", "limactl shell"), _Way("container", "user cwd env")),
    **dict.fromkeys(("kubectl exec", "oc exec", "oc rsh"), _Way("host", _KUBECTL_VALUED)),
    **dict.fromkeys(("tsh ssh", "tailscale ssh"), _Way("host", "l p login proxy cluster")),
    **dict.fromkeys(("fly ssh console", "flyctl ssh console"), _Way("host", "a C u app command", "C command", "a app")),
    "aws ecs execute-command": _Way("host", "cluster task container command", "command", "cluster"),
    "gcloud compute ssh": _Way("host", "zone project command", "command"),
    "gh codespace ssh": _Way("host", "c R codespace repo", target_option="c codespace"),
    "heroku run": _Way("host", "a r app remote", target_option="a app"),
    "vagrant ssh": _Way("container", "c command", "c command"),
}
# Options that take a value and may stand before a subcommand.
_OUTER_VALUED = f"{_KUBECTL_VALUED} H p host file project-name project-directory env-file profile region project"

NAMES = frozenset({"ssh", *(words.split()[0] for words in _WAYS)})


def entry_of(name: str, command: list[str]) -> Entry | None:
    """Where a command goes and what it runs there, if it is one of those that do so."""
    if name == "ssh":
        return _ssh(command)
    rest, subcommand, daemon = command, name, None
    for _ in range(2):
        outer = split(rest, _OUTER_VALUED, in_order=True)
        daemon, rest = daemon or outer.value("H host"), outer.operands
        subcommand = " ".join([subcommand, *rest[:1]])
        if way := _WAYS.get(subcommand):
            entry = _entry(way, rest)
            is_remote = daemon and daemon.startswith(("ssh:", "tcp:"))
            return entry._replace(place="host", name=daemon) if daemon and is_remote else entry
    return None


def _entry(way: _Way, words: list[str]) -> Entry:
    first = split(words, way.valued, in_order=True)
    if way.target_option:
        name, rest = split(words, way.valued).value(way.target_option), first.operands
    else:
        # More options may stand between the target and the command.
        name, rest = "".join(first.operands[:1]), split(first.operands, way.valued, in_order=True).operands
    line = split(words, way.valued).value(way.command_option)
    is_one_line = len(rest) == 1 and " " in rest[0]
    return Entry(way.place, name or words[0], line or (rest[0] if is_one_line else rest))


def _ssh(command: list[str]) -> Entry | None:
    before = split(command, SSH_VALUED, in_order=True)
    after = split(before.operands, SSH_VALUED, in_order=True)
    if not before.operands or before.has(_SSH_RUNS_NOTHING) or after.has(_SSH_RUNS_NOTHING):
        return None
    # A forge's `git` account has no shell. Logging in to it tests a key.
    host = before.operands[0]
    return None if host.startswith("git@") else Entry("host", host, " ".join(after.operands))
