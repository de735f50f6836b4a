"""Python and JavaScript written into a command, which agents often use in place of an editing tool.

Only calls of the standard library's own file, process and network functions are seen, and those that
send a statement to a database or delete through boto3. Each reader notes files and requests in the scope,
and returns the commands that the code starts.
"""

import ast
import re
import warnings

from jcr_ledger.effects import inline_sql
from jcr_ledger.effects.found import UNKNOWN, Scope
from jcr_ledger.effects.network import http_request

MAX_CODE = 200_000

Commands = list[str | list[str]]

# Code without one of these has no effect that is looked for, and is not parsed.
_WORTH_PARSING = re.compile(
    r"open\(|_text\(|_bytes\(|unlink|rmdir|os\.|from os|shutil|subprocess|requests|httpx|touch\(|boto3|"
    + inline_sql.SIGNS
)
_METHODS = {
    "write_text": "write", "write_bytes": "write", "touch": "write", "unlink": "delete", "rmdir": "delete",
    "read_text": "read", "read_bytes": "read",
}  # fmt: skip
_AS_COMMANDS = {
    **{name: ["rm"] for name in ("os.remove", "os.unlink", "os.rmdir")},
    **{name: ["mv"] for name in ("os.rename", "os.replace", "shutil.move")},
    **{name: ["cp"] for name in ("shutil.copy", "shutil.copy2", "shutil.copyfile")},
    "shutil.copytree": ["cp", "-r"],
    "shutil.rmtree": ["rm", "-r"],
}
_STARTS_PROCESS = re.compile(r"os\.(?:system|popen)|subprocess\.(?:run|call|check_call|check_output|Popen)")
_REQUESTS = re.compile(r"(?:requests|httpx)\.(get|post|put|patch|delete|head)|(?:.*\.)?urlopen")
_CLOUD_DELETION = re.compile(r"(?:delete|terminate|purge)_\w+")
_JS_CALL = re.compile(
    r"\b(?:(writeFile|appendFile|readFile|unlink|rm|exec)Sync|(fetch))\(\s*(?:(['\"`])([^'\"`$\\\n]*+)\3\s*[,)]|(\w+))"
)
_JS_ACTIONS = {"writeFile": "write", "appendFile": "modify", "unlink": "delete", "rm": "delete", "readFile": "read"}


def _use(scope: Scope, action: str, path: str) -> None:
    if action == "read":
        scope.read(path)
    else:
        scope.change(action, path, "" if action == "delete" else UNKNOWN)


def javascript(code: str, scope: Scope) -> Commands:
    inline_sql.javascript(code, scope)
    commands: Commands = []
    for function, fetch, _, literal, name in _JS_CALL.findall(code):
        argument = literal or f"{UNKNOWN}${name}"
        if fetch:
            http_request(scope, "GET", argument)
        elif function == "exec":
            commands.append(argument)
        else:
            _use(scope, _JS_ACTIONS[function], argument)
    return commands


def python(code: str, scope: Scope) -> Commands:
    if not _WORTH_PARSING.search(code):
        return []
    if len(code) > MAX_CODE:
        scope.gap(f"the command holds more than {MAX_CODE:,} characters of Python")
        return []
    reader = _Python(scope.inside())
    try:
        with warnings.catch_warnings(action="ignore"):
            reader.visit(ast.parse(code))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        scope.gap("the Python in the command could not be parsed")
    return reader.commands


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


class _Python(ast.NodeVisitor):
    def __init__(self, scope: Scope) -> None:
        self._scope, self._started_in = scope, scope.cwd
        self._texts: dict[str, str] = {}
        self._imported: dict[str, str] = {}
        self._aws_service: str | None = None
        self._databases = inline_sql.PythonDatabases(scope, self._text)
        self.commands: Commands = []

    def _text(self, node: ast.expr | None) -> str:
        """The string or path that an expression stands for."""
        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Name(name):
                return self._texts.get(name, f"{UNKNOWN}${name}")
            case ast.JoinedStr(parts):
                return "".join(map(self._text, parts))
            case ast.FormattedValue(inner):
                return self._text(inner)
            case ast.BinOp(left, ast.Div() | ast.Add() as operator, right):
                between = "/" if isinstance(operator, ast.Div) else ""
                return self._text(left) + between + self._text(right)
            case ast.Call(function, arguments):
                name = _dotted(function)
                if name.endswith("Path.home"):
                    return "~"
                if arguments and name.endswith(("Path", "path.join", "path.expanduser")):
                    return "/".join(map(self._text, arguments))
                if isinstance(function, ast.Attribute) and function.attr in ("expanduser", "resolve"):
                    return self._text(function.value)
        return f"{UNKNOWN}$(…)"

    def visit_Constant(self, node: ast.Constant) -> None:
        """Nothing to see, and the inherited method is slow."""

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        self._imported.update({each.asname or each.name: f"{node.module}.{each.name}" for each in node.names})

    def visit_Name(self, node: ast.Name) -> None:
        if isinstance(node.ctx, ast.Store):
            self._texts.pop(node.id, None)

    def visit_Assign(self, node: ast.Assign) -> None:
        text = self._text(node.value)
        self.visit(node.value)
        for target in node.targets:
            self.visit(target)
            if isinstance(target, ast.Name) and len(text) < 1024:
                self._texts[target.id] = text

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        name, first = _dotted(node.func), node.args[0] if node.args else None
        name = self._imported.get(name, name)
        self._databases.see(node)
        if name in ("open", "io.open") and first:
            self._open(first, node, node.args[1:])
        elif name in _AS_COMMANDS:
            paths = [self._text(argument) for argument in node.args[:2]]
            if self._scope.cwd != self._started_in:
                paths = [self._scope.path(path) for path in paths]
            self.commands.append([*_AS_COMMANDS[name], "--", *paths])
        elif name == "os.chdir":
            self._scope = self._scope.inside(self._text(first))
        elif _STARTS_PROCESS.fullmatch(name):
            self.commands.append(
                list(map(self._text, first.elts)) if isinstance(first, ast.List) else self._text(first)
            )
        elif request := _REQUESTS.fullmatch(name):
            http_request(self._scope, request[1] or "GET", self._text(first))
        elif name == "boto3.client":
            self._aws_service = self._text(first)
        elif isinstance(node.func, ast.Attribute):
            if self._aws_service and _CLOUD_DELETION.fullmatch(node.func.attr):
                self.commands.append(["aws", self._aws_service, node.func.attr.replace("_", "-")])
            elif node.func.attr in _METHODS:
                _use(self._scope, _METHODS[node.func.attr], self._text(node.func.value))
            elif node.func.attr == "open" and not self._text(node.func.value).startswith(UNKNOWN):
                self._open(node.func.value, node, node.args)

    def _open(self, path: ast.expr, call: ast.Call, after_path: list[ast.expr]) -> None:
        modes = [*after_path[:1], *(keyword.value for keyword in call.keywords if keyword.arg == "mode")]
        mode = self._text(modes[0]) if modes else "r"
        action = "write" if mode[:1] in ("w", "x") else "read" if mode[:1] == "r" and "+" not in mode else "modify"
        _use(self._scope, action, self._text(path))
