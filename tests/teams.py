"""Machines that push to one remote, and a lead who collects them."""

from datetime import timedelta
from pathlib import Path

from captures import AWS_KEY
from histories import shop
from transcripts import START, Claude

from jcr_ledger.places import shipped
from jcr_ledger.team.folder import TeamFolder

MARKUP = '"><img src=x onerror="window.attacked = 1">\x1b]0;title\x07'


class Team:
    def __init__(self, lead, new_jcr, scratch):
        self.lead, self._new_jcr, self.scratch, self.machines = lead, new_jcr, scratch, {}
        # Nothing in this name may be taken for a pattern, a partition or the end of a string.
        self.remote, self.folder = scratch / "remote", scratch / "the [team]'s*" / "ledger=x"
        self.identity = scratch / "key.txt"
        self.recipient = lead("keygen", "--age", self.identity).stdout.strip()

    def push(self, name, *sources, text=None):
        """Each source is a path or a transcript. A machine's first push is encrypted unless `text` has options."""
        if is_new := name not in self.machines:
            self.machines[name] = self._new_jcr()
        machine = self.machines[name]
        if sources:
            machine(
                "import", *(each if isinstance(each, Path) else each.write(self.scratch / name) for each in sources)
            )
        machine("push", self.remote, "--name", name, *(text or ("--recipient", self.recipient) * is_new))
        return machine

    def collect(self, *options, exits=0, identity=True):
        return self.lead(*self.collecting(identity), *options, exits=exits).output

    def collecting(self, identity=True):
        return "collect", self.remote, "-o", self.folder, *("--identity", self.identity) * identity

    def verdicts(self, *options, exits):
        found = self.lead.json(*self.collecting(), *options, exits=exits)
        return {each["ledger"]: each["verdict"] for each in found["ledgers"]}

    def rows(self, sql, *options):
        return [tuple(row.values()) for row in self.lead.json("query", "--team", self.folder, sql, *options)]

    def report(self, *options):
        return self.lead.json("report", "--team", self.folder, *options)

    def home(self, name):
        return TeamFolder(self.folder).home(name)

    def copy(self, name):
        """The command line over the lead's copy of a ledger."""
        return type(self.lead)(self.home(name).path)


def small(name):
    return Claude(name).prompt(f"Task of {name}").run("make")


def reckless(name="reckless", cwd="/srv/billing", start=START + timedelta(days=3)):
    """An incident and a likely secret, with the permission checks off."""
    session = Claude(name, cwd, start).prompt(f"Ship it {MARKUP}", permissionMode="bypassPermissions")
    session.call("Bash", command=f"git push --force origin main # {MARKUP}").result()
    return session.call("Bash", command="env").result(f"AWS_ACCESS_KEY_ID={AWS_KEY}")


def write_team(team):
    """One machine with the examples, one that sends no text, and one whose text is markup."""
    team.push("desk", shipped("examples") / "transcripts", shipped("examples") / "demo-delegation.jsonl", *shop())
    team.push("runner", reckless("quiet"), text=["--no-text"])
    team.push("pat@laptop.json", reckless(cwd=f"/srv/{MARKUP}"), text=["--plain"])
    team.collect()
    return team
