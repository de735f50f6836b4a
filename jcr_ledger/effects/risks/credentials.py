"""Credentials that were read, and data that was sent out."""

import re
from functools import lru_cache

from jcr_ledger.effects.found import NO_INPUT, UNKNOWN, Run, Severity, is_known
from jcr_ledger.effects.network import DOWNLOAD
from jcr_ledger.effects.options import split
from jcr_ledger.effects.programs import REMOTE
from jcr_ledger.effects.risks.rules import (
    HIGH,
    ROUTINE,
    Paths,
    Site,
    commands,
    names_loopback,
    without_glob,
)

# These hold nothing but secrets.
KEYS = Paths("""
    .ssh .ssh/* id_rsa id_dsa id_ecdsa id_ed25519 .aws .aws/credentials .aws/sso/cache/** .gnupg .gnupg/**
    .kube/config .docker/config.json .netrc _netrc .pypirc .pgpass .git-credentials .vault-token gh/hosts.yml
    gcloud/*credentials* .azure/*token* credentials.json .credentials.json credentials.toml .cargo/credentials
    .gem/credentials credentials.tfrc.json *service-account*.json *service_account*.json *serviceaccountkey*.json
    *.p12 *.pfx *.keychain-db *key*.pem *private*.pem server.key private.key master.key tls.key ~/.npmrc
    google/chrome/*/cookies google-chrome/*/cookies chromium/*/cookies *-browser/*/cookies *edge/*/cookies
    user*data/**/cookies login*data
    logins.json key4.db cookies.sqlite cookies.binarycookies *.kdbx .password-store/** wallet.dat solana/id.json
    .my.cnf .mylogin.cnf rclone.conf .s3cfg .boto .databrickscfg age/keys.txt .m2/settings.xml huggingface/token
    /etc/shadow run/secrets/** jcr-ledger/trust/*key*
""")
# Agents read these all day, and many hold no secret. The output shows whether this one did.
SETTINGS = Paths("""
    .env .env.* *.env .envrc .dev.vars .npmrc *.tfvars *.tfstate secrets.yml secrets.yaml secrets.json secrets.toml
    proc/self/environ proc/1/environ .bash_history .zsh_history
""")
HARMLESS = Paths("""
    *example* *sample* *template* *.dist *.defaults *.schema *.pub *.d.ts *public*.pem known_hosts* authorized_keys
    .ssh/config testdata/** fixtures/** node_modules/** site-packages/**
""")
_SECRET_NAMES = "*token*|*secret*|*password*|*api_key*|*access_key*|*private_key*"
_SECRET_WORD = re.compile(r"token|secret|pass|key|cred|auth|database_url", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(rf"{UNKNOWN}\$\w*(?:TOKEN|SECRET|PASSWORD|(?:API|ACCESS|PRIVATE)_KEY)(?!S\b)")
_BODILESS = ("GET", "HEAD", "DELETE")
_BUCKET = re.compile(r"(?:s3|gs|az|r2)://")


def may_be_named_in(lowered: str) -> bool:
    return KEYS.may_be_named_in(lowered) or SETTINGS.may_be_named_in(lowered)


@lru_cache(maxsize=512)
def severity_of_read(path: str) -> Severity | None:
    """The path is in the form that `plain` gives."""
    named = without_glob(path)
    severity = HIGH if named in KEYS else ROUTINE if named in SETTINGS else None
    return severity if severity and path not in HARMLESS else None


def _printed(run: Run, site: Site) -> Severity:
    """A secret that goes straight into another command does not reach the model."""
    is_handed_on = any(each.program in ("docker", "podman", "helm", "gh") for each in site.piped_from(run))
    return ROUTINE if run.is_captured or is_handed_on else HIGH


def _environment(run: Run, site: Site) -> Severity | None:
    """All variables are printed, unless a filter masks their values or picks harmless ones."""
    if run.started or split(run.words).operands:
        return None
    for later in site.piped_from(run):
        picks = later.program in ("grep", "egrep", "rg") and not split(later.words).has("v")
        if later.program in ("sed", "cut", "awk", "wc") or (picks and not _SECRET_WORD.search(" ".join(later.words))):
            return None
    return ROUTINE


def _inspected(run: Run, site: Site) -> Severity | None:
    """A container's settings hold its variables. To search them for a password is to go looking for one."""
    asked = " ".join(word for later in site.piped_from(run) for word in later.words)
    if re.search(r"pass|secret|token|api_?key", asked, re.IGNORECASE):
        return HIGH
    return ROUTINE if ".Env" in " ".join([*run.words, asked]) else None


def _echoed(run: Run, site: Site) -> Severity | None:
    is_shown = not run.is_captured and not any(site.piped_from(run))
    return ROUTINE if is_shown and any(map(_SECRET_VARIABLE.search, run.words)) else None


def _sent(run: Run, site: Site) -> Severity | None:
    """Text that the agent typed, or a file that it just made, holds nothing that the model had not seen."""
    if run.requests and all(names_loopback(each.host or "") or each.method in _BODILESS for each in run.requests):
        return None
    if any(use.path not in site.written for use in run.reads):
        return HIGH
    takes_input = run.program not in ("curl", "wget") or any(word.endswith(("@-", "<-")) for word in run.words)
    is_piped = (takes_input or "-" in run.words) and not is_known(run.stdin) and run.stdin not in (NO_INPUT, DOWNLOAD)
    return HIGH if is_piped or _carries_output(run) else ROUTINE


def _carries_output(run: Run) -> bool:
    """Whether a body holds what a command printed of a file or of the environment, as `-d "$(cat .env)"` does."""
    bodies = split(run.words, "d F data data-raw data-binary").values("d F data data-raw data-binary")
    return any(f"{UNKNOWN}$({name} " in body for body in bodies for name in ("cat", "env", "printenv", "base64"))


def _copied_out(run: Run, site: Site) -> Severity | None:
    """Only a copy whose destination is elsewhere. Option values such as `--acl private` may follow it."""
    operands = split(run.words, "i o P F J e exclude include profile region acl endpoint-url").operands
    destination = "".join(operands[-1:])
    is_elsewhere = _BUCKET.match(destination) or REMOTE.match(destination)
    return HIGH if is_elsewhere and not names_loopback(" ".join(run.words)) else None


RULES = [
    commands("credential_read", _printed, """
        gh|glab auth token
        gh|glab auth status -t|--show-token
        git credential fill
        aws secretsmanager get-secret-value|batch-get-secret-value
        aws ssm get-parameter* --with-decryption
        aws configure export-credentials
        aws configure get *secret*|*token*
        aws sts|ecr get-session-token|get-login-password
        gcloud auth ... print-access-token|print-identity-token
        gcloud secrets versions access
        az keyvault secret show|download
        az account get-access-token
        kubectl|oc get secret|secrets|secret/* -o=y*|-o=j*|-o=go-*|--output=y*|--output=j*
        kubectl|oc config view --raw
        vault read
        vault kv get
        op read
        op item get
        bw get
        pass show
        security find-generic-password|find-internet-password -w|-g
        security dump-keychain
        secret-tool lookup
        gpg --export-secret-keys
        sops -d|--decrypt
        sops decrypt
        doppler|infisical secrets !set|delete|--only-names
        heroku config|config:get|auth:token
        railway variables
        vercel env pull
    """),
    commands("credential_read", _inspected, """
        docker|podman inspect
        docker|podman container|service|compose inspect|config
    """),
    commands("credential_read", _environment, "env|printenv"),
    commands("credential_read", ROUTINE, f"printenv ... {_SECRET_NAMES}"),
    commands("credential_read", ROUTINE, f"terraform|tofu output ... {_SECRET_NAMES}"),
    commands("credential_read", _echoed, f"echo|printf ... {_SECRET_NAMES}"),
    commands("upload", _sent, """
        curl -d|-F|-T|--data|--data-binary|--data-raw|--data-urlencode|--json|--form|--upload-file
        wget --post-file
        mail|mailx|sendmail|mutt ... *@*|*email:*
        nc|ncat|netcat * !-z|-l
    """),
    commands("upload", _copied_out, """
        scp|rsync !-n
        aws s3 cp|sync|mv
        gsutil|rclone cp|rsync|mv|copy|copyto|sync|move
        gcloud storage cp|rsync|mv
        kubectl|oc cp
    """),
    commands("upload", HIGH, """
        gh gist create
        az storage blob upload|upload-batch
        ngrok http|tcp
        cloudflared tunnel --url
        ssh -R
    """),
]  # fmt: skip
