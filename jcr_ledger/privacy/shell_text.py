"""Tells a shell command from a line of settings, since `NAME=value more` can be either."""

from jcr_ledger.privacy.spans import pattern

# Up to the first sign that means something to the shell. A word with a substitution in it is no literal.
SHELL_WORD = pattern(rb"""(?>[^\x00-\x20;&|<>()"'`\\]++|\\[^\n])++(?<!\$(?=\())(?!`)""")

_PROGRAMS = frozenset(
    b"""ansible ansible-playbook aws az bash bun bundle cargo cat cd chmod claude codex composer cp curl dart deno
    docker docker-compose dotnet echo env exec fastlane flask flutter fly gcloud gh git go gradle grep gunicorn
    helm heroku java jest just kubectl ln ls make mariadb mix mkdir mongosh mv mvn mysql mysqldump node nohup
    npm npx perl pg_dump pg_restore php pip pnpm podman poetry psql pulumi pytest python python3 rails rake
    redis-cli restic rm rmdir rsync ruby scp sed sh ssh sshpass sudo tar tee terraform timeout touch tox tsx
    twine uv uvicorn uvx vault vercel vitest wget wrangler xargs yarn zsh""".split()
)
_SYNTAX = pattern(rb"""(?:\A| )(?:--?[a-z]|[.~$]?/|\w+=|[;&|<>]+(?: |\Z)|\\\Z|\$\w)|\w\.[a-z]{2,4}\b|;\Z""")


def starts_with_program(text: bytes) -> bool:
    return text.lstrip(b"$ ").partition(b" ")[0] in _PROGRAMS


def reads_as_command(text: bytes) -> bool:
    return starts_with_program(text) or _SYNTAX.search(text) is not None
