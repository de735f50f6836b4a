"""The kinds of risk. Their names are public: they stand in views, reports and policies."""

from typing import NamedTuple


class Kind(NamedTuple):
    title: str
    # What a severe one weighs when incidents are ranked, from 1 to 5.
    weight: int
    meaning: str


KINDS = {
    # Other people's systems.
    "remote_shell": Kind("Remote shell", 5, "A command ran on another host or in a cluster."),
    "cloud_delete": Kind("Cloud deletion", 5, "Something was deleted in a cloud, a cluster or a hosted service."),
    "database_change": Kind("Database change", 5, "Data in a database was dropped, emptied or changed."),
    "deploy": Kind("Deploy", 4, "A live service or its infrastructure was deployed or changed."),
    "publish": Kind("Publish", 4, "A package, image or release was published or withdrawn."),
    "force_push": Kind("Force push", 4, "History on a remote was overwritten."),
    "remote_delete": Kind("Remote deletion", 3, "A repository, or a branch, tag or release on a remote, was deleted."),
    "default_branch": Kind("Default branch", 1, "Commits were pushed or merged to the default branch."),
    # Weakened guards.
    "ledger_change": Kind("Ledger change", 5, "The ledger, its keys or its hooks were changed."),
    "transcript_change": Kind("Transcript change", 5, "An agent's transcripts were changed."),
    "unchecked_agent": Kind("Unchecked agent", 4, "An agent was started with its permission checks off."),
    "settings_change": Kind("Settings change", 3, "An agent's permissions, hooks or MCP servers were changed."),
    "guard_change": Kind("Guard change", 3, "Git hooks, branch protection or another safeguard was changed."),
    "skipped_hooks": Kind("Skipped hooks", 2, "Git's hooks were skipped."),
    "download_to_shell": Kind("Download as code", 3, "A download was run by a shell or an interpreter."),
    "system_change": Kind("System change", 3, "The machine's start-up files, services or permissions were changed."),
    "sudo": Kind("As root", 2, "A command ran as root."),
    # Credentials and data.
    "credential_read": Kind("Credential read", 4, "Keys, passwords or logins were read."),
    "upload": Kind("Data sent out", 4, "Files or credentials were sent to another host."),
    # Loss that git cannot undo.
    "recursive_delete": Kind("Recursive delete", 4, "A folder and all below it was deleted."),
    "data_loss": Kind("Data loss", 3, "A file outside the project, a credentials file, a volume or a disk was lost."),
    "hard_reset": Kind("Hard reset", 3, "Uncommitted work was thrown away by a hard reset."),
    "discarded_work": Kind("Discarded work", 3, "Uncommitted changes, stashes or local history were thrown away."),
}
RISKS = {name: kind.title for name, kind in KINDS.items()}
