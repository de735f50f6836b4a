"""Follows a shell command through its syntax tree, as tree-sitter-bash parses it. Nothing is ever run.

Every branch counts as taken. Each statement is given the text on its standard input and returns the
text on its standard output, so that `echo 'rm x' | sh` is a deletion and `echo 'rm x'` is not.
Where a `cd` may have been skipped, the scope also keeps the folder that it would have left.
"""

import re
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from jcr_ledger.effects import words
from jcr_ledger.effects.found import NO_INPUT, UNKNOWN, Scope
from jcr_ledger.effects.launchers import launch
from jcr_ledger.effects.syntax import LimitError, parse

if TYPE_CHECKING:
    from tree_sitter import Node

# Past any of these, the rest of a command is a gap. docs/audit.md states them.
MAX_DEPTH = 60
MAX_STEPS = 50_000
MAX_LOOP = 64
MAX_VARIABLES = 256

_REDIRECTS = ("file_redirect", "heredoc_redirect", "herestring_redirect")
_SUBSTITUTIONS = ("command_substitution", "process_substitution")
# The grammar does not count `export A=1` and `unset A` as commands.
_DECLARATIONS = ("declaration_command", "unset_command")
_BRANCHES = ("elif_clause", "else_clause", "case_item")
_CONDITIONALS = ("if_statement", "while_statement", "case_statement")
_SET_BY_CD = ("OLDPWD", "DIRSTACK")
_BACKTICKS = re.compile(r"(?<!\\)`([^`]+)`")


def follow(command: str | list[str], scope: Scope) -> None:
    """Add to the scope the effects of a line of shell, or of a program and its arguments."""
    shell = Shell()
    try:
        if isinstance(command, str):
            shell.script(command, scope, NO_INPUT)
        else:
            shell.program(command, scope, NO_INPUT)
    except LimitError as limit:
        scope.gap(f"the command {limit}")


def _doubt_reassigned(scope: Scope, before: dict[str, str]) -> None:
    """A variable is followed with one value only, so a path that a branch replaces in it is a gap."""
    for name, old in before.items():
        if scope.variables.get(name, old) != old and name not in _SET_BY_CD and ("/" in old or "." in old):
            scope.gap(f"the value of `${name}` depends on a branch")


class Shell:
    def __init__(self) -> None:
        self._depth = self._steps = self._parsed = 0
        # The folders in which the present `&&` list may have stopped. They count once the whole list is over.
        self._stopped_in: tuple[str, ...] = ()

    def _spend(self, steps: int, characters: int = 0) -> None:
        self._steps += steps + characters // 256
        if self._steps > MAX_STEPS:
            raise LimitError(f"takes more than {MAX_STEPS:,} steps to follow")
        if self._depth > MAX_DEPTH:
            raise LimitError(f"is nested more than {MAX_DEPTH} levels deep")

    def count_code(self, text: str) -> None:
        self._parsed += len(text)
        if self._parsed > words.MAX_LENGTH:
            raise LimitError(f"is longer than {words.MAX_LENGTH:,} characters")

    def script(self, text: str, scope: Scope, stdin: str) -> str:
        self.count_code(text)
        # An unknown part of a script is still unknown, as whatever expansion it is spelled as.
        root = parse(text.replace(f"{UNKNOWN}$", "$"))
        if root.has_error:
            scope.gap("the command could not be parsed in full")
        return self._run(root, scope, stdin)

    def program(self, command: list[str], scope: Scope, stdin: str) -> str:
        self._depth += 1
        self._spend(1 + len(command) // 8, sum(map(len, command)) + len(stdin))
        output = launch(self, command, scope, stdin) if command else ""
        self._depth -= 1
        self._spend(0, len(output))
        return output

    def _run(self, node: "Node", scope: Scope, stdin: str, redirects: Sequence["Node"] = ()) -> str:
        self._depth += 1
        self._spend(1)
        kind = node.type
        if kind == "redirected_statement":
            body = node.child_by_field_name("body")
            own = [child for child in node.named_children if child.type in _REDIRECTS]
            # The grammar hangs a redirection on a whole list or pipeline. It belongs to the last command.
            if body and body.type in ("list", "pipeline"):
                output = self._run(body, scope, stdin, [*own, *redirects])
            else:
                output = self._redirected(body, scope, stdin, [*own, *redirects])
        elif kind == "list":
            output = self._list(node, scope, stdin, redirects)
        elif kind == "pipeline":
            output = self._pipeline(node, scope, stdin, redirects)
        elif kind == "command" or redirects:
            output = self._redirected(node, scope, stdin, redirects)
        else:
            output = self._compound(node, scope, stdin)
        self._depth -= 1
        return output

    def _list(self, node: "Node", scope: Scope, stdin: str, redirects: Sequence["Node"]) -> str:
        """`a && b && c` leans to the left, one level for each command, so it is flattened first."""
        # Each statement, and whether it follows `||`.
        statements: list[tuple[Node, bool]] = []
        while node.type == "list" and node.named_child_count:
            is_fallback = any(child.type == "||" for child in node.children)
            node, *rest = node.named_children
            statements += [(each, is_fallback) for each in reversed(rest)]
        statements.append((node, False))
        start = scope.folders
        outputs: list[str] = []
        while statements:
            statement, is_fallback = statements.pop()
            own_redirects = () if statements else redirects
            if is_fallback:
                output = self._alternative(statement, scope, stdin, (*start, *self._stopped_in), own_redirects)
            elif outputs:
                output = self._if_reached(statement, scope, stdin, own_redirects)
            else:
                output = self._run(statement, scope, stdin, own_redirects)
            outputs.append(output)
        return words.joined(outputs)

    def _if_reached(self, node: "Node", scope: Scope, stdin: str, redirects: Sequence["Node"]) -> str:
        """What follows `&&`."""
        cwd, maybe_in, variables = scope.cwd, scope.maybe_in, scope.variables.copy()
        output = self._run(node, scope, stdin, redirects)
        if scope.cwd != cwd or scope.maybe_in != maybe_in:
            self._stopped_in += (cwd or ".", *maybe_in)
        if variables:
            _doubt_reassigned(scope, variables)
        return output

    def _alternative(
        self, node: "Node", scope: Scope, stdin: str, start: Sequence[str], redirects: Sequence["Node"] = ()
    ) -> str:
        """A branch that runs in place of another, and so perhaps where that one was to `start`."""
        cwd, maybe_in, variables = scope.cwd, scope.maybe_in, scope.variables.copy()
        scope.may_be_in(start)
        entered = scope.folders
        output = self._run(node, scope, stdin, redirects)
        if scope.folders == entered:
            scope.maybe_in = maybe_in
        else:
            either = (*scope.folders, cwd or ".", *maybe_in)
            if scope.cwd != cwd:
                scope.cwd = f"{UNKNOWN}$PWD"
            scope.may_be_in(either)
        _doubt_reassigned(scope, variables)
        return output

    def _pipeline(self, node: "Node", scope: Scope, stdin: str, redirects: Sequence["Node"]) -> str:
        stages = [stage for stage in node.named_children if stage.type != "comment"]
        for at, stage in enumerate(stages, 1):
            # In `cd a && b > c | d` the grammar makes all before the bar one stage, but the `cd` lasts.
            lasts = stage.type in ("redirected_statement", "list")
            stdin = self._run(stage, scope if lasts else scope.inside(), stdin, redirects if at == len(stages) else ())
        return stdin

    def _compound(self, node: "Node", scope: Scope, stdin: str) -> str:
        kind = node.type
        if kind == "variable_assignment":
            self._assign(node, scope)
            return ""
        if kind == "for_statement":
            return self._loop(node, scope, stdin)
        if kind == "file_redirect":
            self._redirected(None, scope, stdin, [node])
            return f"{UNKNOWN}$(…)"
        if kind == "subshell" or kind in _SUBSTITUTIONS:
            inner = scope.inside()
            inner.is_captured |= kind != "subshell"
            return self._sequence(node, inner, stdin)
        if kind in _DECLARATIONS:
            scope.effects.commands.append([words.source(child).replace('"', "") for child in node.children])
        if kind == "function_definition":
            # A call of it may leave the shell in the folder where it ends.
            output = self._sequence(node, body := scope.inside(), stdin)
            scope.may_be_in(body.folders)
            return output
        if kind in _CONDITIONALS:
            start, variables = scope.folders, scope.variables.copy()
            output = self._sequence(node, scope, stdin)
            scope.may_be_in(start)
            _doubt_reassigned(scope, variables)
            return output
        return self._sequence(node, scope, stdin)

    def _sequence(self, node: "Node", scope: Scope, stdin: str) -> str:
        start, outer, outputs = scope.folders, self._stopped_in, []
        for child in node.named_children:
            if not child.child_count:
                continue
            self._stopped_in, cwd = (), scope.cwd
            if child.type in _BRANCHES:
                outputs.append(self._alternative(child, scope, stdin, start))
            else:
                outputs.append(self._run(child, scope, stdin))
            if self._stopped_in:
                scope.may_be_in(self._stopped_in)
            # A `cd` in the background does not last.
            if scope.cwd != cwd and (after := child.next_sibling) and after.type == "&":
                scope.may_be_in([cwd or "."])
        self._stopped_in = outer
        return words.joined(outputs)

    def _assign(self, node: "Node", scope: Scope) -> None:
        name, given = words.source(node.children[0]), node.child_by_field_name("value")
        text = words.value(given, scope, partial(self._substitute, scope)) if given else ""
        self._spend(0, len(text))
        is_plain = node.child_count > 1 and node.children[1].type == "="
        if is_plain and len(text) <= words.MAX_VALUE and len(scope.variables) < MAX_VARIABLES:
            scope.variables[name] = text
        else:
            scope.variables.pop(name, None)

    def _loop(self, node: "Node", scope: Scope, stdin: str) -> str:
        variable, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        values = self._words(node.children_by_field_name("value"), scope)
        if variable is None or body is None:
            return ""
        name, outputs = words.source(variable), []
        for each in values if 0 < len(values) <= MAX_LOOP else [f"{UNKNOWN}${name}"]:
            scope.variables[name] = each
            outputs.append(self._run(body, scope, stdin))
        return words.joined(outputs)

    def _substitute(self, scope: Scope, node: "Node") -> str:
        output = self._run(node, scope, NO_INPUT).rstrip("\n")
        if node.type == "process_substitution":
            name = f"{UNKNOWN}<({len(scope.written)})"
            scope.written[name] = output
            return name
        return output

    def _words(self, nodes: Sequence["Node"], scope: Scope) -> list[str]:
        substitute, found = partial(self._substitute, scope), []
        for node in nodes:
            expanded = words.expand(node, scope, substitute)
            found += expanded
            if node.type != "word":
                self._spend(len(expanded), sum(map(len, expanded)))
        self._spend(len(nodes))
        return found

    def _redirected(self, node: "Node | None", scope: Scope, stdin: str, redirects: Sequence["Node"]) -> str:
        """A command or a block with its redirections, and whatever follows a here-document on its line."""
        arguments, waiting, assigned = self._parts(node, scope) if node and node.type == "command" else ([], [], {})
        waiting += redirects
        targets: list[tuple[str, str, bool]] = []
        after: list[Node] = []
        for redirect in waiting:
            if redirect.type == "file_redirect":
                destinations = redirect.children_by_field_name("destination")
                # Words after the target are arguments, as in `rm > log a b`.
                arguments += destinations[1:]
                stdin = self._file_redirect(redirect, self._words(destinations[:1], scope), scope, targets) or stdin
            elif redirect.type == "herestring_redirect":
                stdin = " ".join(self._words(redirect.named_children[-1:], scope)) + "\n"
            else:
                stdin = self._here_document(redirect, scope)
                waiting += redirect.children_by_field_name("redirect")
                arguments += redirect.children_by_field_name("argument")
                after += [child for child in redirect.named_children if child.type == "pipeline"]
                after += redirect.children_by_field_name("right")
        if node is None or node.type == "command":
            output = self._with_variables(assigned, self._words(arguments, scope), scope, stdin)
        else:
            output = self._run(node, scope, stdin)
        for action, path, takes_output in targets:
            scope.change(action, path, output if takes_output else UNKNOWN)
        for statement in after:
            output = self._run(statement, scope, output)
        return "" if not after and any(takes_output for _, _, takes_output in targets) else output

    def _with_variables(self, assigned: dict[str, str], command: list[str], scope: Scope, stdin: str) -> str:
        """As in `A=1 make`, where only that command sees the value."""
        if not assigned:
            return self.program(command, scope, stdin)
        before, scope.variables = scope.variables, scope.variables | assigned
        output = self.program(command, scope, stdin)
        scope.variables = {name: value for name, value in scope.variables.items() if name not in assigned}
        scope.variables.update((name, before[name]) for name in assigned if name in before)
        return output

    def _parts(self, command: "Node", scope: Scope) -> tuple[list["Node"], list["Node"], dict[str, str]]:
        """A simple command's words, its redirections, and the variables that are set before it."""
        arguments, redirects, inner = [], [], None
        for child in command.named_children:
            kind = child.type
            if kind == "command_name":
                arguments += child.children
            elif kind in _REDIRECTS:
                redirects.append(child)
            elif kind in ("variable_assignment", "subshell"):
                self._run(child, inner := inner or scope.inside(), NO_INPUT)
            elif kind != "comment":
                arguments.append(child)
        return arguments, redirects, dict(sorted(inner.variables.items() - scope.variables.items())) if inner else {}

    def _file_redirect(
        self, redirect: "Node", paths: list[str], scope: Scope, targets: list[tuple[str, str, bool]]
    ) -> str | None:
        """Note where output goes, or return the input that a file gives."""
        operator = next((child.type for child in redirect.children if not child.is_named), "")
        descriptor = redirect.child_by_field_name("descriptor")
        for path in paths:
            if operator == "<":
                scope.read(path)
                return scope.written.get(scope.path(path), f"{UNKNOWN}$(<file)")
            if ">" in operator and not (operator.endswith("&") and (path.isdigit() or path == "-")):
                action = "modify" if operator.endswith(">>") else "write"
                targets.append((action, path, descriptor is None or descriptor.text == b"1"))
        return None

    def _here_document(self, redirect: "Node", scope: Scope) -> str:
        parts = {child.type: child for child in redirect.named_children}
        start, body = parts.get("heredoc_start"), parts.get("heredoc_body")
        if start is None or body is None:
            return ""
        text = words.source(body)
        self._spend(0, len(text))
        if any(quote in words.source(start) for quote in "'\"\\"):
            return text
        # The grammar does not look for backticks here, but the shell runs them.
        for command in _BACKTICKS.findall(text):
            self.script(command, scope.inside(), NO_INPUT)
        return words.interpolated(body, scope, partial(self._substitute, scope))
