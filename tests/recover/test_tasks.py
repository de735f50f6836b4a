"""A project's task may run a formatter. Its definition says whether it does, and without one its name has to."""

import json

import pytest
from recovering import TEXT, gist, wrote
from repositories import Shop

MAKEFILE = """\
TOOL := ruff format
all: build
check: style test
style:
\t@$(TOOL) .
test:
\tpytest -q
build: cart.py
\tpython -m build
lint:
\truff check .
fmt-web:
\tprettier --write .
fmt-own:
\tshopstyle
loop: loop
\t$(MAKE) loop
"""
SCRIPTS = {"pretest": "npm run tidy-up", "tidy-up": "black .", "test": "jest", "lint": "eslint ."}
TASK_FILES = {
    "Makefile": MAKEFILE,
    "package.json": json.dumps({"scripts": SCRIPTS}),
    "mise.toml": '[tasks]\nlint = "mypy"\nblack.run = "black ."\ncheck = {depends = ["black"], run = "pytest"}\n',
    "justfile": "ship target: tests\n    isort .\n\ntests:\n    pytest\n",
}


@pytest.mark.parametrize(
    ("command", "is_exact"),
    [
        ("make check", False), ("make -j 4 test check | tail", False), ("cd /tmp && make -C /srv/shop check", False),
        ("make fmt-own", False), ("npm test", False), ("mise run check", False), ("just ship web", False),
        ("make", True), ("make test", True), ("make lint", True), ("make fmt-web", True), ("make loop", True),
        ("make -n check", True), ("npm run lint", True), ("mise run lint", True), ("just tests", True),
    ],
)  # fmt: skip
def test_a_task_is_judged_by_what_it_runs(recover, command, is_exact):
    session = wrote()
    for name, text in TASK_FILES.items():
        session.call("Write", file_path=f"/srv/shop/{name}", content=text).result()
    assert gist(recover(session.run(command))) == (TEXT, is_exact)


@pytest.mark.parametrize(
    ("command", "output", "is_exact"),
    [
        ("make", "", False), ("mise run check", "", False), ("pnpm lint", "", False),
        ("npm test", "> shop@1.0.0 test\n> black . && pytest", False),
        ("git commit -am done", "black....Failed\n- files were modified by this hook", False),
        ("npm test", "> shop@1.0.0 test\n> pytest", True), ("npm ci", "", True), ("npm run format:check", "", True),
        ("cd /srv/other && make", "", True),
    ],
)  # fmt: skip
def test_an_unknown_task_is_judged_by_its_name_and_output(recover, command, output, is_exact):
    assert gist(recover(wrote().run(command, output))) == (TEXT, is_exact)


@pytest.mark.parametrize(("task", "is_exact"), [("style", False), ("lint", True)])
def test_the_definition_comes_from_another_clone(jcr, tmp_path, monkeypatch, task, is_exact):
    shop = Shop(tmp_path.resolve() / "shop", jcr)
    monkeypatch.chdir(shop.folder)
    shop.by_hand("Add tasks", {"Makefile": MAKEFILE})
    shop.session(recorded_as="/srv/shop").edit("cart.py", "item.price", "item.cost").run(f"make {task}")
    assert shop.record().json("recover", "cart.py")["exact"] == is_exact


GO = """\
package cart

import (
\t"fmt"
\t"os"
)

type Item struct {
\tName  string `json:"name"`
\tPrice int    `json:"price"`
}

func Show(item Item) {
\tcopied := Item{
\t\tName:  item.Name,
\t\tPrice: item.Price,
\t}
\tfmt.Fprintln(os.Stdout, copied, "a  ,b")
}
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""), ("Name  string", "Name string"), ("int    `", "int `"), ("Name:  ", "Name: "),
        ("\t\tPrice: item.Price,\n", ""), ('"fmt"', '"strings"'), ("\tfmt.F", "    fmt.F"), ("\tfmt.F", "\t\tfmt.F"),
        ("\tfmt.F", "fmt.F"), ("\n\ntype", "\n\n\ntype"), ("copied := ", "copied:="), (", copied", ",copied"),
    ],
)  # fmt: skip
def test_gofmt_in_a_task_matters_where_it_has_work(recover, old, new):
    session = wrote(GO.replace(old, new), "/srv/shop/cart.go")
    session.call("Write", file_path="/srv/shop/Makefile", content="check:\n\tgofmt -s -w .\n").result()
    assert recover(session.run("make check"), path="cart.go")["exact"] == (old == new)
