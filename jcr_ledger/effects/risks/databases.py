"""Databases: the statements that clients are given, and the commands of tools that wipe or migrate one."""

import re

from jcr_ledger.effects.found import NO_INPUT, Run, Severity, is_known
from jcr_ledger.effects.options import split
from jcr_ledger.effects.paths import resolve
from jcr_ledger.effects.risks.rules import HIGH, ROUTINE, Site, commands, is_temporary, names_loopback

_FILE_CLIENTS = "sqlite3|duckdb"
_SERVER_CLIENTS = (
    "psql|pgcli|mysql|mariadb|mycli|sqlcmd|clickhouse-client|clickhouse|cqlsh|cockroach|snowsql|usql"
    "|mongo|mongosh|redis-cli|valkey-cli"
)
# Comments, quoted values and statements that are only explained, in which a keyword means nothing.
_INERT = re.compile(r"--\s[^\n]*|'[^']*'|\bexplain\b(?![^;]{0,40}\banalyze\b)[^;]*", re.IGNORECASE)
_WIPES = re.compile(
    r"\bdrop\s+(?:table|database|schema|keyspace|column|owned)\b|\btruncate\s+[\w\"`]"
    r"|\b(?:delete\s+from|update\s+\S+\s+set)\s(?![^;]{0,2000}\bwhere\b)"
    r"|\.drop(?:database)?\(|\.(?:deletemany|remove)\(\s*(?:\{\s*\}\s*)?\)|(?:[;\n] *|\.)flush(?:all|db)\b"
    # The same through a library.
    r"|\.drop_?(?:all|database|collection|table)\w*\(|\.delete_many\(\s*\{\s*\}\s*\)|\.sync\(\s*\{\s*force:\s*true"
    r"|\.(?:all\(\)|query\(\w+\))\.delete\(\)|\b(?-i:[A-Z])\w*(?:\.(?:delete|destroy)_all\b|::truncate\()",
    re.IGNORECASE,
)
_CHANGES = re.compile(
    r"\b(?:delete\s+from|update\s+\S+\s+set|insert\s+into)\s|[;\n] *(?:drop|alter|create|grant|revoke)\s"
    r"|\.(?:delete|update|insert|replace)(?:one|many)\(|;(?:del|unlink);",
    re.IGNORECASE,
)
_FOR_TESTS = re.compile(r"(?<![a-z])(?:test(?:ing|s|db)?|te?mp|scratch)(?![a-z])|:memory:", re.IGNORECASE)
_URL = re.compile(r"[a-z+]+://[^/]|(?:.* )?host=")
_LIVE = re.compile(r"(?<![a-z])(?:prod|production|staging|live|remote|linked)(?![a-z])", re.IGNORECASE)


def _statements(run: Run) -> str:
    """Every word that might be one, and the standard input."""
    words = (word.partition("=")[2] if word.startswith("--") else word for word in run.words[1:])
    return "".join(f";{_INERT.sub(' ', each)};" for each in (*words, run.stdin))


def _runs_a_file(run: Run) -> bool:
    return split(run.words, "p").has("f file") or not (is_known(run.stdin) or run.stdin == NO_INPUT)


def _settings(run: Run) -> list[str]:
    """The words and variables that say which database is meant."""
    return [word for word in (*run.words[1:], *run.variables.values()) if " " not in word or _URL.match(word)]


def _is_elsewhere(run: Run) -> bool:
    hosts = [*split(run.words, "h S host p").values("h S host"), *filter(_URL.match, _settings(run))]
    hosts += [value for name, value in run.variables.items() if name.endswith("HOST")]
    is_named = any(host and not host.startswith("/") and not names_loopback(host) for host in hosts)
    return is_named or any(map(_LIVE.search, _settings(run)))


def _wipe(run: Run, site: Site) -> Severity:
    return ROUTINE if any(map(_FOR_TESTS.search, _settings(run))) and not _is_elsewhere(run) else HIGH


def _migration(run: Run, site: Site) -> Severity:
    return HIGH if _is_elsewhere(run) else ROUTINE


def _client(run: Run, site: Site) -> Severity | None:
    text = _statements(run)
    if _WIPES.search(text):
        return _wipe(run, site)
    return _migration(run, site) if _CHANGES.search(text) or _runs_a_file(run) else None


def _file_client(run: Run, site: Site) -> Severity | None:
    used = [use.path for use in run.changes]
    return None if ":memory:" in run.words or (used and all(map(is_temporary, used))) else _client(run, site)


def _code(run: Run, site: Site) -> Severity | None:
    files = [word for word in _settings(run) if word.endswith((".db", ".sqlite", ".sqlite3", ".duckdb"))]
    paths = [resolve(file.removeprefix("sqlite:///"), run.folder) for file in files]
    is_throwaway = any(":memory:" in word for word in run.words) or (paths and all(map(is_temporary, paths)))
    return None if is_throwaway else _client(run, site)


def _emulated(run: Run, site: Site) -> Severity | None:
    return _client(run, site) and ROUTINE


def _console(run: Run, site: Site) -> Severity | None:
    """A framework's console. Its statements stand in quotes, which in SQL itself would make them mere values."""
    return _wipe(run, site) if _WIPES.search(";".join([*run.words, run.stdin])) else None


def logs_in_elsewhere(run: Run) -> bool:
    return run.program in _SERVER_CLIENTS.split("|") and _is_elsewhere(run)


def only_queries(run: Run) -> bool:
    """Whether a command is a database's client, and is shown to change nothing."""
    if run.program not in f"{_FILE_CLIENTS}|{_SERVER_CLIENTS}".split("|"):
        return False
    text = _statements(run)
    return not (_runs_a_file(run) or _WIPES.search(text) or _CHANGES.search(text))


RULES = [
    commands("database_change", _file_client, _FILE_CLIENTS),
    commands("database_change", _emulated, "wrangler d1 execute --local"),
    commands("database_change", _code, "(code)"),
    commands("database_change", _console, """
        manage.py|django-admin|flask shell|shell_plus|dbshell
        rails runner|r|console|c|dbconsole|db
        artisan tinker
    """),
    commands("database_change", _client, f"""
        {_SERVER_CLIENTS}
        bq query
        wrangler d1 execute
        turso db shell
        prisma db execute
        heroku pg:psql
        (tool) *_sql|*_sql_*|query|*execute_query|*write_query|*run_query|*apply_migration
    """),
    commands("database_change", _wipe, """
        dropdb
        mysqladmin ... drop
        pg_restore -c|--clean
        mongorestore --drop
        prisma migrate reset
        prisma db push --force-reset|--accept-data-loss
        supabase db reset
        rails|rake ... db:drop|db:drop:*|db:reset|db:purge|db:schema:load|db:migrate:reset|db:truncate_all
        manage.py|django-admin flush|reset_db
        manage.py|django-admin migrate * zero
        artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe
        console doctrine:database:drop|doctrine:schema:drop
        mix ecto.drop|ecto.reset
        alembic downgrade base
        flyway clean
        liquibase dropall|drop-all
        sequelize|sequelize-cli|typeorm db:drop|db:migrate:undo:all|schema:drop
        knex migrate:rollback --all
        drizzle-kit push --force
        diesel|sqlx database|db drop|reset
        dbmate drop
        goose ... reset
        migrate ... drop
        atlas schema clean
        dotnet ef database drop
        heroku pg:reset
        npm|pnpm|yarn|bun|make|just ... db:reset|db:drop|db-reset|db-drop|reset-db
    """),
    commands("database_change", HIGH, """
        supabase db push !--local
        npm|pnpm|yarn|bun|make|just ... *migrate:prod*|*migrate-prod*|*seed:prod*|*seed-prod*
    """),
    commands("database_change", _migration, """
        prisma migrate|db deploy|push
        rails|rake ... db:migrate|db:rollback
        manage.py|django-admin|artisan|flyway|drizzle-kit migrate
        drizzle-kit push
        alembic upgrade|downgrade
        mix ecto.migrate|ecto.rollback
    """),
]  # fmt: skip
