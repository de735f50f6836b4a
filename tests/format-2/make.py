"""Made the files in this folder, with release 0.2.0. It is kept to show what they hold: never run it over them.

    PYTHONPATH=tests python tests/format-2/make.py OUTPUT-FOLDER

Everything is made up. The keys in `trust/` and `identity.txt` guard nothing else.
"""

import json
import os
import shutil
import sys
from datetime import timedelta
from pathlib import Path

from conftest import Jcr
from format_2 import ERASED_VALUE, facts_of
from histories import leaky, shop
from opencode_store import Database
from transcripts import START, Claude

ROOT = Path(__file__).absolute().parents[2]
# The ledger stores where each transcript lay, so the folder has a name that says nothing about the machine.
WORK = Path("/tmp/format-2")


def first_days(jcr):
    """Every client, a fork, a subagent, a secret, an incident and declared authority."""
    shutil.copytree(ROOT / "examples" / "transcripts", "transcripts/examples")
    for each in (*shop(), leaky(ERASED_VALUE), Claude("erased").prompt("Forget this").run("rm -rf drafts")):
        each.write("transcripts")
    for name in ("gemini-cli.jsonl", "copilot-cli.jsonl", "mcp.jsonl"):
        shutil.copy(ROOT / "tests" / "clients" / "samples" / name, "transcripts")
    store = Database(WORK / "opencode" / "opencode.db")
    store.session().prompt("Count the stock").run("wc -l stock.csv").say("Twelve.")
    store.db.close()
    risky = Claude("risky", start=START + timedelta(days=3)).prompt("Tidy the cluster", permissionMode="auto")
    risky.call("Bash", command="kubectl delete namespace shop").result()
    risky.run("cat .env", "DB_PASSWORD=k8Vq2mZr7TxW4pLn").write("transcripts")
    jcr("import", "transcripts", "opencode/opencode.db")
    scope = json.dumps({"actions": ["read"], "valid_until": 4102444800})
    jcr("create-event", "--type", "J", "--actor", "human:owner", "--subject", "agent:planner", "--scope-json", scope)


def later_days(jcr):
    """A longer session, a rewritten one, a dismissed secret, two erasures and a new key."""
    main, *_ = shop()
    jcr("import", main.prompt("One more thing").run("touch more.txt").write("transcripts"))
    rewritten = Claude("rewritten", start=START + timedelta(days=4)).prompt("Tidy up").run("rm -rf logs").say("Tidied.")
    jcr("import", rewritten.write("transcripts"))
    del rewritten.records[1:3]
    jcr("import", rewritten.write("transcripts"))
    jcr("secrets", "--dismiss", jcr.column("SELECT placeholder FROM secrets WHERE name = 'DB_PASSWORD'")[0])
    jcr("erase", Claude("erased").id, "--yes")
    jcr("erase", "--value", "-", "--yes", input=ERASED_VALUE)
    jcr("rotate-key")


def main(output):
    WORK.mkdir()
    os.chdir(WORK)
    os.environ.clear()
    os.environ["HOME"] = str(WORK / "home")
    jcr = Jcr(WORK / "jcr")
    first_days(jcr)
    (output / "earlier.checkpoint").write_text(jcr("checkpoint").stdout)
    recipient = jcr("keygen", "--age", output / "identity.txt").stdout.strip()
    jcr("push", "remote", "--recipient", recipient, "--name", "laptop")
    later_days(jcr)
    jcr("push")
    jcr("push", "remote", "--forget")
    (output / "facts.json").write_text(json.dumps(facts_of(jcr), indent=0) + "\n")
    jcr("backup", "backup")
    shutil.copy("backup/ledger.db", output)
    shutil.copytree("remote", output / "remote")
    unwanted = shutil.ignore_patterns("*.lock", "state", "remotes")
    shutil.copytree(jcr.places.trust, output / "trust", ignore=unwanted)
    shutil.rmtree(WORK)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
