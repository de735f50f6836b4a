"""Commands that only look around. On another host or as root, anything else is severe."""

from jcr_ledger.effects.found import Run
from jcr_ledger.effects.risks.databases import only_queries
from jcr_ledger.effects.risks.patterns import patterns

_LOOKING = patterns("""
    ls|ll|cat|head|tail|less|grep|egrep|zgrep|zcat|rg|awk|sed|jq|cut|tr|sort|uniq|wc|diff|find|tree|stat|file|du|df
    cd|pwd|echo|printf|true|false|:|[|test|exit|sleep|set|export|which|type|command|readlink|realpath|basename|dirname
    uptime|date|hostname|uname|whoami|id|w|who|last|free|nproc|lscpu|lsblk|lsb_release|nvidia-smi|sha256sum|md5sum
    ps|pgrep|top|vmstat|iostat|lsof|ss|netstat|ping|dig|nslookup|dmesg|pg_isready|squeue|sinfo|env|printenv
    journalctl !--vacuum-time|--vacuum-size|--rotate
    curl !-X|--request|-d|--data|--data-binary|--json|-F|-T
    systemctl status|show|cat|is-*|list-*
    service * status
    nginx -t|-T
    crontab|iptables -l|-L
    ufw|pm2|supervisorctl status|list|ls|logs
    docker|podman|docker-compose ps|logs|images|inspect|stats|top|version|info
    docker|podman compose|container|image|volume|network|system ps|ls|logs|inspect|df|config
    kubectl|oc get|describe|logs|top
    git status|log|diff|show|rev-parse|describe
""")


def only_looks(run: Run) -> bool:
    """A launcher such as `sudo` or `bash -c` is judged by what it starts."""
    return not run.changes and all(map(_looks, run.started or [run]))


def _looks(run: Run) -> bool:
    if run.elsewhere:
        there = run.elsewhere.effects
        return not there.changes and not there.gaps and all(map(_looks, there.runs))
    is_known_to = run.words[1:] == ["--version"] or only_queries(run) or any(each.fits(run) for each in _LOOKING)
    return is_known_to or bool(run.started)
