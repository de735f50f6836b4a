"""Which sessions are behind a commit, however it was made or rewritten."""

import json
import shutil
import subprocess

import pytest
from repositories import CART, TAX
from transcripts import Codex

SHIPPING = TAX.replace("tax_for", "shipping_for").replace("rate", "postage").replace("RATE", "POSTAGE")
# Its text is nowhere in the call, so only the commit's hash or message can name the session.
UNSEEN = "seq 100 130 | split - numbers"


def test_a_commit_is_found_by_the_hash_that_git_printed(shop):
    agent = shop.session().shell(UNSEEN).commit()
    rows = shop.record().json("log")
    assert [(row["commit"], row["sessions"], row["basis"]) for row in rows] == [
        (shop.head(), [agent.id], "hash"),
        (shop.sh("git rev-parse HEAD~"), [], None),
    ]


@pytest.mark.parametrize(
    "command",
    [
        "git commit -qm 'Count to 130'",
        "git commit -q -F - <<'EOF'\nCount to 130\n\nIt is needed.\nEOF",
        "git commit -q -m \"$(cat <<'EOF'\nCount to 130\n\nIt is needed.\nEOF\n)\"",
        "echo 'Count to 130' > ../message && git -C . commit -qF ../message",
        "git commit -qm 'Write to orders@shop-mail.net'",
    ],
)
def test_a_quiet_commit_is_found_by_its_message_and_time(shop, command):
    agent = shop.session().shell(UNSEEN).shell("git add -A").shell(command)
    assert shop.traced() == {agent.id: "message"}


def test_a_hash_after_a_long_output_is_found(shop):
    (shop.folder.parent / "message").write_text("Count to 130\n")
    agent = shop.session().shell(UNSEEN).shell("seq 1000; git add -A; git commit -F ../message")
    assert shop.traced() == {agent.id: "hash"}


@pytest.mark.parametrize(
    "rewrite",
    [
        "git commit --amend --no-edit",
        "git rebase main",
        "git checkout -q main && git cherry-pick work",
        "git checkout -q main && git merge --squash work && git commit -m 'Count (#7)' -m '* Count from 100 to 130'",
    ],
    ids=["amended", "rebased", "cherry-picked", "squashed"],
)
def test_a_rewritten_commit_keeps_its_session(shop, rewrite):
    agent = shop.session().shell("git checkout -qb work").shell(UNSEEN).commit("Count from 100 to 130")
    first = shop.head()
    shop.sh("git checkout -q main")
    shop.by_hand("Say more", {"README.md": "# Shop\n"})
    shop.wait(days=3)
    shop.sh(f"git checkout -q work && {rewrite}")
    assert shop.head() != first and shop.traced() == {agent.id: "message"}


def test_a_reworded_commit_is_found_by_its_lines(shop):
    agent = shop.session().create("tax.py", TAX).commit()
    shop.wait(hours=1)
    shop.sh("git commit --amend --reset-author -m Tax")
    assert shop.traced() == {agent.id: "lines"}


def test_a_squash_with_a_new_message_names_every_session_in_it(shop):
    first = shop.session().create("tax.py", TAX).commit()
    second = shop.session("Add shipping").create("shipping.py", SHIPPING).commit("Add shipping")
    third = shop.session("Squash").shell("git reset -q --soft HEAD~2 && git commit -m 'Charge more'")
    assert shop.traced() == {third.id: "hash", first.id: "lines", second.id: "lines"}


def test_a_session_that_amends_joins_the_one_that_committed(shop):
    first = shop.session().shell(UNSEEN).commit()
    second = shop.session("One more").shell("seq 131 | split - numbers && git commit -a --amend --no-edit")
    assert shop.traced() == {second.id: "hash", first.id: "message"}


@pytest.mark.parametrize("carry", ["git cherry-pick work", "git rebase main work", "git merge work"])
def test_carrying_someones_commit_is_not_writing_it(shop, carry):
    shop.sh("git checkout -qb work")
    shop.by_hand("Add the tax for each region", {"tax.py": TAX})
    shop.sh("git checkout -q main")
    shop.wait(hours=1)
    agent = shop.session().shell(f"{UNSEEN} && git add -A && git commit -m Count && {carry} && git log --oneline")
    found = {row["subject"]: row["sessions"] for row in shop.record().json("log")}
    assert found.pop("Add the tax for each region") == found.pop("Start the shop") == []
    assert list(found.values()) == [[agent.id]] * (2 if "merge" in carry else 1)


def test_a_merge_by_hand_has_no_session_and_its_commits_keep_theirs(shop):
    agent = shop.session().shell("git checkout -qb work").create("tax.py", TAX).commit()
    shop.sh("git checkout -q main && git merge --no-ff work")
    assert (shop.traced(), shop.traced("work")) == ({}, {agent.id: "hash"})


def test_a_revert_belongs_to_the_session_that_reverted(shop):
    shop.session().create("tax.py", TAX).commit()
    agent = shop.session("Undo it").shell("git revert --no-edit HEAD")
    assert shop.traced() == {agent.id: "hash"}


def test_a_commit_by_hand_is_found_by_its_lines_even_after_a_formatter(shop):
    agent = shop.session().create("tax.py", TAX)
    shop.wait(days=60)
    shop.by_hand("wip", {"tax.py": TAX.replace("    ", "\t").replace(" * ", "*"), "poetry.lock": "x = 1\n" * 999})
    assert shop.traced() == {agent.id: "lines"}


@pytest.mark.parametrize("how", ["part of a line", "here-document", "script"])
def test_a_small_change_is_found_however_it_was_written(shop, how):
    agent, line = shop.session(), "    return sum(item.cost for item in items)"
    if how == "part of a line":
        agent.edit("cart.py", "price", "cost")
    elif how == "here-document":
        agent.shell(f"cat > cart.py <<'EOF'\ndef total(items):\n{line}\nEOF")
    else:
        agent.shell(
            f"python3 - <<'EOF'\ntext = '''def total(items):\n{line}\n'''\nopen('cart.py', 'w').write(text)\nEOF"
        )
    shop.by_hand("Use the cost")
    assert shop.traced() == {agent.id: "lines"}


def test_a_patch_by_another_client_is_found(shop):
    patch = "*** Begin Patch\n*** Add File: tax.py\n" + "".join(f"+{line}\n" for line in TAX.splitlines())
    agent = Codex(cwd=str(shop.folder), start=shop.now).prompt("Add the tax")
    shop.sessions.append(agent.run(f"apply_patch <<'EOF'\n{patch}*** End Patch\nEOF"))
    shop.by_hand("Tax", {"tax.py": TAX})
    assert shop.traced() == {agent.id: "lines"}


def test_a_servers_commit_tool_counts(shop):
    agent = shop.session().shell(f"{UNSEEN} && git add -A")
    agent.call("mcp__git__git_commit", repo_path=str(shop.folder), message="Count to 130")
    shop.sh("git commit -m 'Count to 130'")
    agent.result(f"Changes committed successfully with hash {shop.head()}")
    assert shop.traced() == {agent.id: "hash"}


def test_reading_or_mentioning_a_commit_is_not_writing_it(shop):
    commit = shop.by_hand("Add the tax for each region", {"tax.py": TAX})
    printed = f"[main {commit[:7]}] Add the tax for each region"
    agent = shop.session(f"Review {commit}").shell("git log -p && git show HEAD && cat tax.py").say(printed)
    agent.shell(f"echo '{printed}'; echo \"git commit -m 'Add the tax for each region'\"")
    agent.shell(f"echo '{printed}'; {UNSEEN}; git add -A; git commit -m Count; git log --oneline")
    agent.create("tax.py", TAX)
    assert (shop.traced(commit), shop.traced()) == ({}, {agent.id: "hash"})


def test_a_refused_call_wrote_nothing(shop):
    agent = shop.session()
    agent.call("Write", file_path=f"{shop.folder}/tax.py", content=TAX).refuse()
    agent.call("Bash", command="git commit -m 'Add the tax for each region'").refuse()
    shop.wait(minutes=-10)
    shop.by_hand("Add the tax for each region", {"tax.py": TAX})
    assert shop.traced() == {}


def test_a_bots_commit_has_no_session(shop):
    shop.session().create("needs.txt", "requests==2.32.3\n").shell("rm needs.txt")
    shop.by_hand("Bump requests", {"needs.txt": "requests==2.32.3\n"}, who="dependabot[bot]")
    assert shop.traced() == {}


def test_the_same_message_on_another_day_is_another_commit(shop):
    shop.session().create("tax.py", TAX).commit("Fix the failing tests again")
    shop.wait(days=1)
    shop.by_hand("Fix the failing tests again", {"tax.py": TAX + "RATES_BY_REGION = {}\n"})
    assert shop.traced() == {}


def test_a_stock_subject_in_a_squash_could_be_anyones(shop):
    shop.session().create("tax.py", TAX).commit("Address review feedback")
    shop.by_hand("Rates (#8)\n\n* Address review feedback", {"tax.py": TAX + "RATES_BY_REGION = {}\n"})
    assert shop.traced() == {}


def test_copying_or_extending_a_sessions_lines_is_the_persons_work(shop):
    shop.session().create("tax.py", TAX).edit("cart.py", "item.price for", "item.price * item.count for").commit()
    copied = shop.by_hand("Copy", {"tax.py": TAX + TAX.replace("tax_for", "duty_for")})
    shop.by_hand("Extend", {"cart.py": (shop.folder / "cart.py").read_text().replace("items)\n", "items if item)\n")})
    assert shop.traced(copied) == shop.traced() == {}


def test_a_rebase_does_not_give_a_persons_file_to_a_later_rewrite(shop):
    shop.by_hand("Tax", {"tax.py": TAX})
    agent = shop.session().create("tax.py", TAX + SHIPPING).commit()
    shop.wait(hours=1)
    shop.sh("git rebase --force-rebase HEAD~2")
    assert (shop.traced("HEAD~"), shop.traced()) == ({}, {agent.id: "message"})


def test_of_two_worktrees_that_tried_the_same_task_only_the_kept_one_counts(shop):
    other = shop.folder.parent / "second-try"
    shop.sh(f"git worktree add -q {other}")
    kept = shop.session().create("tax.py", TAX + "DEFAULT_RATE = 0.2  # as in most regions\n")
    shop.session(folder=other).create("tax.py", TAX)
    shop.by_hand("Tax")
    assert shop.traced() == {kept.id: "lines"}


def test_the_same_work_in_another_repository_is_not_ours(shop, new_shop):
    blog = new_shop("blog")
    blog.by_hand("Posts", {f"post{n}.md": "draft\n" for n in range(3)})
    agent = shop.session(folder=blog.folder)
    for number in range(3):
        agent.edit(f"post{number}.md", "draft", "done")
    agent.create("tax.py", TAX).commit("Add the tax for each region")
    shop.wait(minutes=-10, seconds=-2)
    shop.by_hand("Add the tax for each region", {"tax.py": TAX})
    assert shop.traced() == {}


def test_a_licence_says_nothing_of_whose_folder_it_is(shop, new_shop):
    shop.session(folder=new_shop("blog").folder).create("LICENSE", TAX)
    shop.by_hand("Licence", {"LICENSE": TAX})
    assert shop.traced() == {}


@pytest.mark.parametrize("folder", ["/Users/someone/code/webstore", "C:\\code\\webstore"])
def test_a_clone_on_another_machine_counts(shop, folder):
    agent = shop.session(recorded_as=folder).create("lib/tax.py", TAX)
    shop.by_hand("Tax")
    assert shop.traced() == {agent.id: "lines"}


def test_a_file_that_git_lacks_does_not_hide_the_others(shop):
    agent = shop.session().create("tax.py", TAX).create("cart.py", CART + SHIPPING)
    shop.by_hand("Tax")
    blob = shop.sh("git rev-parse HEAD:cart.py")
    (shop.folder / ".git/objects" / blob[:2] / blob[2:]).unlink()
    assert shop.traced() == {agent.id: "lines"}


def test_erasing_a_session_takes_its_commits_from_it(shop):
    agent = shop.session().create("tax.py", TAX).commit()
    jcr = shop.record()
    jcr("erase", agent.id, "--yes")
    listed = jcr("log", "-1", "--json")
    assert json.loads(listed.stdout)[0]["sessions"] == [] and "erased" in listed.stderr
    jcr("verify", "--recompute")


def test_real_commits_are_traced_as_their_own_hooks_recorded(corpus, data, tmp_path, monkeypatch):
    shutil.unpack_archive(data / "git/entire-graph.tar", tmp_path)
    subprocess.run(["git", "clone", "-qn", "--shared", "entire-graph.git", "clone"], check=True)
    monkeypatch.chdir("clone")
    truth = dict(line.split("\t") for line in (data / "git/truth.tsv").read_text().splitlines()[1:])
    rows = corpus.json("log", "--no-walk", *truth)
    assert not [row for row in rows if set(row["sessions"]) - set(truth[row["commit"]].split(","))]
    # These two were made hours after the last line of their sessions' transcripts.
    assert len(rows) == 51 and {row["commit"][:7] for row in rows if not row["sessions"]} == {"3f2e09c", "4a3eed4"}
    # Scripts made its two patches and ran the formatter, and are not listed beside them.
    calls = corpus.json("why", "7d5db0d4")["calls"]
    assert [call["tool"] for call in calls if call["files"]] == ["apply_patch", "apply_patch", "exec_command"]
