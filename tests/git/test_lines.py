"""`blame`, for lines and across checkouts."""

import pytest
from repositories import CART, TAX

DUTY = "def duty_for(parcel):\n    if rate is None:\n        return None\n    return parcel.value * DUTY_ON_IMPORTS\n"


def blamed(shop, where):
    return [(row["from"], row["to"], row["call_id"]) for row in shop.record().json("blame", where)]


@pytest.mark.parametrize("is_committed", [True, False])
def test_each_line_goes_to_the_call_that_last_wrote_it(shop, is_committed):
    agent = shop.session().create("tax.py", TAX)
    created = agent.last_call
    agent.prompt("Round to three places").edit("tax.py", "ndigits=2", "ndigits=3")
    if is_committed:
        shop.by_hand("Tax")
    assert blamed(shop, "tax.py:1-5") == [(1, 4, created), (5, 5, agent.last_call)]
    (row,) = shop.jcr.json("blame", "tax.py:5")
    assert (row["session_id"], row["prompt"]) == (agent.id, "Round to three places")
    assert row["commit"] == (shop.head() if is_committed else None)


@pytest.mark.parametrize("commits_between", [True, False])
def test_a_common_line_goes_with_its_neighbours(shop, commits_between):
    first = shop.session().create("tax.py", TAX)
    created = first.last_call
    if commits_between:
        first.commit()
    last_line = TAX.splitlines(keepends=True)[-1]
    second = shop.session("Add the duty").edit("tax.py", last_line, last_line + DUTY)
    assert blamed(shop, "tax.py:1-9") == [(1, 5, created), (6, 9, second.last_call)]


def test_writing_a_file_again_does_not_take_its_old_lines(shop):
    first = shop.session().create("cart.py", CART + TAX)
    second = shop.session("Add the duty").create("cart.py", CART + TAX + DUTY)
    assert blamed(shop, "cart.py:1-11") == [(3, 7, first.last_call), (8, 11, second.last_call)]


def test_lines_are_followed_through_a_rename_and_edits_above_them(shop):
    agent = shop.session().create("tax.py", TAX)
    shop.by_hand("Tax")
    shop.sh("mkdir lib && git mv tax.py 'lib/vat é.py'")
    shop.by_hand("Rename")
    (shop.folder / "lib/vat é.py").write_text("# By hand, and not committed\n\n" + TAX)
    assert blamed(shop, "vat é.py:1-7") == [(3, 7, agent.last_call)]


def test_a_persons_line_has_no_call_even_if_it_is_a_copy(shop):
    shop.session().create("tax.py", TAX).commit()
    shop.by_hand("Duty", {"tax.py": TAX + DUTY})
    assert blamed(shop, "tax.py:6-9") == blamed(shop, "cart.py:2") == []
    assert "No call is known to have written this" in shop.jcr("blame", "tax.py:7").stdout


def test_a_line_with_a_redacted_value_is_found(shop):
    agent = shop.session().create("mail.py", "SUPPORT_ADDRESS = 'orders@shop-mail.net'\n")
    assert blamed(shop, "mail.py:1") == [(1, 1, agent.last_call)]


def test_a_generated_line_points_to_the_session_that_committed_it(shop):
    agent = shop.session().shell("seq 1000 1010 > numbers.txt").commit()
    assert f"session {agent.id[:8]} made the commit" in shop.record()("blame", "numbers.txt:3").stdout


def test_the_reason_behind_a_bare_yes_is_shown(shop):
    shop.session("Why are totals too low?").say("Shall I add the tax?").prompt("yes").create("tax.py", TAX)
    for where in ("tax.py:2", "./tax.py"):
        assert "“yes” to “Shall I add" in shop.record()("blame", where).stdout


@pytest.mark.parametrize(
    ("where", "words"),
    [("cart.py:3", "only 2 lines"), ("cart.py:0", "counted from 1"), ("cart.py:2-1", "lower"), ("no.py:1", "no such")],
)
def test_lines_that_do_not_exist_are_an_error(shop, where, words):
    shop.session()
    assert words in shop.record()("blame", where, exits=2).stderr


def test_a_path_here_stands_for_that_path_in_every_checkout_and_no_other_project(shop, new_shop, monkeypatch):
    shop.by_hand("Tax", {"lib/tax.py": TAX})
    worktree, blog = shop.folder / ".trees/fix", new_shop("blog")
    shop.sh(f"echo .trees > .git/info/exclude; git worktree add -q {worktree}")
    blog.by_hand("Tax", {"lib/tax.py": "def tax_on_words(post):\n    return 0\n"})
    ours = [
        shop.session().edit("lib/tax.py", "amount, region", "amount, region=None"),
        shop.session(folder=worktree).edit("lib/tax.py", "ndigits=2", "2"),
        shop.session(recorded_as="/builds/7").edit("lib/tax.py", "    if rate is None:", "    if not rate:"),
        shop.session(recorded_as="C:\\code\\shop").edit("lib/tax.py", "None\n", "0\n"),
    ]
    shop.session(folder=blog.folder).edit("lib/tax.py", "def tax_on_words(post):", "def tax_on_words(text):")
    jcr = shop.record()
    monkeypatch.chdir("lib")
    for where in ("./tax.py", ".", "./*.py", "../lib/tax.py", shop.folder / "lib/tax.py"):
        assert [row["session_id"] for row in jcr.json("blame", where)] == [each.id for each in ours], where
    assert len(jcr.json("blame", "lib/tax.py")) == 5


def test_a_long_history_is_cut_to_its_newest_changes(shop):
    agent = shop.session()
    calls = [agent.create("count.txt", str(number)).last_call for number in range(27)]
    jcr = shop.record()
    printed = jcr("blame", "./count.txt").stdout
    assert [call in printed for call in calls] == [False] * 2 + [True] * 25 and "--full" in printed
    assert calls[0] in jcr("blame", "./count.txt", "--full").stdout and len(jcr.json("blame", "./count.txt")) == 27
