"""What Python or JavaScript in a command sends to a database. `risks/databases.py` judges it."""

import ast
import re
from collections.abc import Callable

from jcr_ledger.effects.found import Scope, is_known

# Code that holds none of these sends nothing that is looked for.
SIGNS = r"\.(?:exec|query|sql|raw|run|prepare|drop|delete|flush|truncate|sync)\w*\(|sql`|\$execute"

_MAX_STATEMENTS, _MAX_LENGTH = 50, 4000
_CONNECTS = re.compile(r"connect|create_(?:async_)?engine|create_pool|from_url|\w*(?:MongoClient|Redis)")
_SENDS = re.compile(r"execute(?:many|script|_sql)?|exec_driver_sql|query|sql")
_WIPES = re.compile(r"drop(?:_all|_database|_collection|_tables)?|delete(?:_many)?|flush(?:all|db)")
_NAMING = {"host": "--host=", "dbname": "", "database": "", "db": "", "dsn": "", "url": ""}

_JS_LIBRARY = re.compile(
    r"""(?:require\(|from |import\()\s*['"][^'"\n]{0,80}?"""
    r"(?:\bpg\b|postgres|sql|mongo|redis|prisma|knex|sequelize|typeorm|drizzle|neon|\bdb\b|database)"
)
_JS_STRING = r"""(?P<quote>['"`])(?P<text>(?>\\.|(?!(?P=quote))[^\\]){0,4000}+)(?P=quote)"""
_JS_SENDS = re.compile(
    r"(?:\.\$?(?:query|exec|execute|run|raw|prepare|unsafe|executeRaw(?:Unsafe)?)\s*\(?|\bsql)\s*" + _JS_STRING
)
_JS_WIPES = re.compile(
    r"[\w.]{0,60}\.(?:(?:drop(?:Database)?|deleteMany|flush(?:[aA]ll|[dD]b))\(\s*(?:\{\s*\}\s*)?\)"
    r"|dropTable\w*\([^)]{0,80}\)|sync\(\s*\{\s*force:\s*true\s*\}\))"
)
_JS_SETTING = re.compile(
    r"""process\.env\.\w+|(?<=['"`])(?:(?:postgres|mysql|mongodb|redis)[\w+]*://[^'"`\s]+|:memory:"""
    r"""|[^'"`\s]{1,200}\.(?:db|sqlite3?))(?=['"`])|\b(?:host|database):\s*['"][^'"\s]+"""
)


def javascript(code: str, scope: Scope) -> None:
    """With no parser, a statement cannot be told from the text of a file that the code writes."""
    if not _JS_LIBRARY.search(code) or "writeFile" in code:
        return
    named = (re.sub(r"""^(host|database):\s*['"]""", r"--\1=", each) for each in _JS_SETTING.findall(code))
    settings = list(dict.fromkeys(named))[:_MAX_STATEMENTS]
    statements = [*(found["text"] for found in _JS_SENDS.finditer(code)), *_JS_WIPES.findall(code)]
    for statement in list(dict.fromkeys(statements))[:_MAX_STATEMENTS]:
        scope.use_database("node", settings, statement)


class PythonDatabases:
    """Is shown each call in turn. `text_of` gives the string that an expression stands for."""

    def __init__(self, scope: Scope, text_of: Callable[[ast.expr], str]) -> None:
        self._scope, self._text_of = scope, text_of
        self._settings: list[str] | None = None

    def see(self, call: ast.Call) -> None:
        name = getattr(call.func, "attr", None) or getattr(call.func, "id", "")
        if _CONNECTS.fullmatch(name):
            named = [_NAMING[each.arg] + self._setting(each.value) for each in call.keywords if each.arg in _NAMING]
            # An engine's own `connect()` names no other database.
            self._settings = [*map(self._setting, call.args[:1]), *named] or self._settings or []
        elif _SENDS.fullmatch(name) and call.args:
            self._send(self._text_of(_unwrapped(call.args[0])))
        elif _WIPES.fullmatch(name) and (self._settings is not None or name not in ("drop", "delete") or _is_all(call)):
            self._send(ast.unparse(call))

    def _setting(self, node: ast.expr) -> str:
        """The name of an unknown one, such as `os.environ['PROD_URL']`, may still say which it is."""
        return text if is_known(text := self._text_of(node)) else ast.unparse(node).replace(" ", "")[:200]

    def _send(self, statement: str) -> None:
        self._scope.use_database("python", self._settings or [], statement[:_MAX_LENGTH])


def _unwrapped(node: ast.expr) -> ast.expr:
    """The statement inside a call such as SQLAlchemy's `text(…)`."""
    return node.args[0] if isinstance(node, ast.Call) and len(node.args) == 1 else node


def _is_all(call: ast.Call) -> bool:
    """As in Django's `User.objects.all().delete()`."""
    receiver = getattr(call.func, "value", None)
    return isinstance(receiver, ast.Call) and getattr(receiver.func, "attr", None) in ("all", "query")
