"""A real repository, and sessions whose commands really run in it at the times that their transcripts give."""

import os
import subprocess
from datetime import timedelta

from transcripts import START, Claude

CART = "def total(items):\n    return sum(item.price for item in items)\n"
TAX = """\
def tax_for(amount, region):
    rate = RATES_BY_REGION.get(region, DEFAULT_RATE)
    if rate is None:
        return None
    return round(amount * rate, ndigits=2)
"""


class Shop:
    def __init__(self, folder, jcr):
        self.folder, self.jcr, self.now, self.sessions = folder, jcr, START, []
        folder.mkdir(parents=True)
        self.sh("git init -q -b main")
        self.by_hand("Start the shop", {"cart.py": CART, "README.md": "# Shop\n\nIt sells things on the web.\n"})

    def wait(self, **span):
        self.now += timedelta(**span)

    def sh(self, command, folder=None, who="Shopkeeper"):
        self.wait(seconds=1)
        facts = {"NAME": who, "EMAIL": "shop@example.com", "DATE": self.now.isoformat()}
        people = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in facts.items()}
        done = subprocess.run(
            ["sh", "-c", command], cwd=folder or self.folder, env=os.environ | people | {"GIT_EDITOR": "true"},
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        )  # fmt: skip
        assert done.returncode == 0, done.stdout
        return done.stdout.strip()

    def head(self):
        return self.sh("git rev-parse HEAD")

    def by_hand(self, message, files=None, **who):
        self.wait(minutes=10)
        for name, text in (files or {}).items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        self.sh(f"git add -A && git commit -qm '{message}'", **who)
        return self.head()

    def session(self, prompt="Add the tax", folder=None, recorded_as=None):
        """`recorded_as` is the folder's path on the machine where the session ran."""
        self.wait(minutes=10)
        folder = folder or self.folder
        self.sessions.append(Agent(self, f"{prompt} {len(self.sessions)}", folder, recorded_as or str(folder)))
        return self.sessions[-1].prompt(prompt)

    def record(self):
        self.jcr("import", *(each.write(self.folder.parent / "transcripts") for each in self.sessions))
        return self.jcr

    def traced(self, commit="HEAD"):
        (row,) = self.record().json("log", "-1", commit)
        return row["basis_by_session"]


class Agent(Claude):
    def __init__(self, shop, name, folder, cwd):
        super().__init__(name, cwd)
        self.shop, self.folder = shop, folder

    def _next_time(self):
        self._now = self.shop.now
        self.shop.wait(seconds=1)
        return super()._next_time()

    def shell(self, command):
        self.call("Bash", command=command)
        decision = {"decision": "accept", "source": "user_temporary"}
        return self.result(self.shop.sh(command, self.folder), permissionDecision=decision)

    def create(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)
        return self.call("Write", file_path=self._path(name), content=text).result()

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert text.count(old) == 1
        (self.folder / name).write_text(text.replace(old, new))
        return self.call("Edit", file_path=self._path(name), old_string=old, new_string=new).result()

    def commit(self, message="Add the tax for each region", options=""):
        return self.shell(f"git add -A && git commit {options} -m '{message}'")

    def _path(self, name):
        return f"{self.cwd}\\{name}".replace("/", "\\") if "\\" in self.cwd else f"{self.cwd}/{name}"
