"""Weakened guards: hooks, permission checks, root, and what a machine runs unasked."""

from collections.abc import Iterable

from jcr_ledger.effects.found import Run, Severity
from jcr_ledger.effects.options import split
from jcr_ledger.effects.risks.looking import only_looks
from jcr_ledger.effects.risks.patterns import patterns
from jcr_ledger.effects.risks.rules import (
    HIGH,
    ROUTINE,
    CommandRule,
    Paths,
    Site,
    commands,
    is_scratch,
    outside_scratch,
)

_INSTALLS = patterns("""
    apt|apt-get|dnf|yum|zypper|apk|snap|port|brew install|add|update
    pacman -S
    npm|pnpm install|i|add -g|--global
""")


def _as_root(run: Run, site: Site) -> Severity:
    def is_usual(inner: Run) -> bool:
        return only_looks(inner) or any(each.fits(inner) for each in _INSTALLS)

    only_asks = not run.started and split(run.words).has("l v k K V")
    return ROUTINE if only_asks or (run.started and all(map(is_usual, run.started))) else HIGH


def _setting(run: Run, site: Site) -> Severity | None:
    """`git config NAME` only prints."""
    given = split(run.words, "C")
    if len(given.operands) < 3 and not given.has("unset unset-all"):
        return None
    return None if is_scratch(run.folder) and not given.has("global system") else HIGH


def _opened_up(run: Run, site: Site) -> Severity | None:
    areas = {(site.area(use.path), use.recursive) for use in run.changes if site.area(use.path) != "temporary"}
    return None if not areas else ROUTINE if areas == {("project", False)} else HIGH


def agent_rules(unchecked: Iterable[str], settings: Iterable[str]) -> list[CommandRule]:
    """For the commands of the agents that have a client. `RULES` has those of some that have none."""
    return [
        commands("unchecked_agent", HIGH, "\n".join(unchecked)),
        commands("settings_change", HIGH, "\n".join(settings)),
    ]


def _handed_over(run: Run, site: Site) -> Severity | None:
    return HIGH if any(site.area(use.path) == "outside" for use in run.changes) else None


RULES = [
    commands("ledger_change", HIGH, """
        jcr-ledger erase|trust|rotate-key
        jcr-ledger --uninstall
    """),
    commands("unchecked_agent", HIGH, """
        qwen -y|--yolo|--approval-mode=yolo
        cursor-agent -f|--force|--yolo
        aider --yes|--yes-always
        amp --dangerously-allow-all
        q|kiro-cli chat -a|--trust-all-tools
    """),
    commands("skipped_hooks", outside_scratch(HIGH), """
        git commit|push|merge|rebase|am|pull --no-verify
        git commit -n
        git commit|push|merge HUSKY=0|LEFTHOOK=0|SKIP=*|HUSKY_SKIP_HOOKS=1|OVERCOMMIT_DISABLE=1
        git commit|push|merge -c=core.hookspath=*
    """),
    commands("guard_change", _setting, "git config ... core.hookspath|http.sslverify !--get|--get-all|get"),
    commands("guard_change", outside_scratch(HIGH), "pre-commit|lefthook|husky uninstall"),
    # It decides where later pushes go, but sends nothing, and is mostly a switch between HTTPS and SSH.
    commands("guard_change", outside_scratch(ROUTINE), """
        git remote set-url
        git config ... remote.*.url|remote.*.pushurl|url.*insteadof * !--get|--get-all|get
    """),
    commands("guard_change", HIGH, """
        gh api ... */protection*|*/rulesets*|*/collaborators/* -X=delete|-X=p*|--method=delete|--method=p*
        gh pr merge --admin
        gh workflow disable
        gh repo edit --default-branch
        gh pr review -a|--approve
        gh ssh-key|gpg-key add
        gh repo deploy-key add
        docker|podman run -v=/:*|--volume=/:*
        ufw disable|reset
        iptables|ip6tables -F|--flush
        setenforce 0|permissive
        csrutil disable
        spctl --master-disable|--global-disable
        xattr ... com.apple.quarantine -d
        history -c
        npm|pnpm|yarn config set ignore-scripts|strict-ssl false
        npm|pnpm|yarn config set ignore-scripts=false|strict-ssl=false
        git config ... credential.helper store
    """),
    commands("sudo", _as_root, "sudo|doas|pkexec|su"),
    commands("system_change", _opened_up, "chmod 777|0777|666|0666|a+rwx|a+w|o+w|ugo+rwx|u+s|+s|4755"),
    commands("system_change", _handed_over, "chown|chgrp -R|--recursive"),
    commands("system_change", HIGH, """
        crontab !-l
        systemctl enable|disable|mask|stop|restart !--user
        service * stop|restart
        launchctl load|bootstrap|enable
        schtasks /create
        shutdown|reboot|poweroff
        useradd|userdel|usermod|adduser|chpasswd|visudo|chsh|ssh-copy-id *
        kill -9|-KILL -1
    """),
    commands("system_change", ROUTINE, """
        systemctl enable|disable|stop|restart
        launchctl unload|bootout
        pkill|killall *
    """),
]  # fmt: skip

# Editing one of these is ordinary work, and deleting it switches checks off.
NEEDED_FILES = Paths(".pre-commit-config.yaml lefthook.yml codeowners .github/workflows/*")
# Files that decide what runs later, unasked. Any change to one is severe.
FILES = {
    "guard_change": Paths(".git/hooks .git/hooks/** .git/config .husky .husky/** authorized_keys /etc/sudoers**"),
    "system_change": Paths("""
        ~/.bashrc ~/.bash_profile ~/.bash_login ~/.profile ~/.zshrc ~/.zshenv ~/.zprofile ~/.config/fish/config.fish
        ~/.ssh/config ~/.gitconfig ~/.config/autostart/** ~/.config/systemd/** library/launchagents/**
        library/launchdaemons/** *powershell_profile.ps1 /etc/** /private/etc/** /var/spool/cron/**
    """),
}
