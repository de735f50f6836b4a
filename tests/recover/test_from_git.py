"""Where the calls show only edits, the file starts from the current repository."""

import pytest
from repositories import CART, Shop

ELSEWHERE = "/Users/ada/code/shop"


@pytest.fixture
def shop(jcr, tmp_path, monkeypatch):
    shop = Shop(tmp_path.resolve() / "shop", jcr)
    monkeypatch.chdir(shop.folder)
    return shop


def recovered(shop, *options, name="cart.py"):
    found = shop.record().json("recover", name, *options)
    return found["content"], found["exact"]


def on_disk(shop, name="cart.py"):
    return (shop.folder / name).read_bytes().decode()


@pytest.mark.parametrize("recorded_as", [None, ELSEWHERE])
def test_discarded_edits_are_applied_to_head_of_any_clone(shop, recorded_as):
    agent = shop.session(recorded_as=recorded_as).edit("cart.py", "item.price", "item.price * item.count")
    wanted = on_disk(shop)
    agent.shell("git checkout -- cart.py")
    assert recovered(shop) == (wanted, True)
    assert shop.jcr.json("recover", "cart.py")["built_from"][0]["commit"] == shop.head()


def test_an_insertion_that_was_committed_is_not_made_twice(shop):
    agent = shop.session().edit("cart.py", "def total", "import tax\ndef total").commit()
    assert recovered(shop) == (on_disk(shop), True)
    agent.edit("cart.py", "item.price", "item.cost")
    assert recovered(shop) == (on_disk(shop), True)


def test_a_commit_by_hand_is_newer_than_an_old_write(shop):
    shop.session().create("cart.py", "first\nsecond\n").commit()
    shop.by_hand("Add a line", {"cart.py": "first\nsecond\nby hand\n"})
    shop.session().edit("cart.py", "first", "1st")
    assert recovered(shop) == ("1st\nsecond\nby hand\n", True)


def test_an_earlier_time_starts_from_the_commit_of_that_time(shop):
    agent = shop.session().edit("cart.py", "item.price", "item.cost")
    wanted, call = on_disk(shop), agent.last_call
    shop.by_hand("Start again", {"cart.py": CART + "later = True\n"})
    assert recovered(shop, "--after", call) == (wanted, True)
    assert recovered(shop, "--before", call) == (CART, True)


@pytest.mark.parametrize(
    ("command", "exact"),
    [
        ("checkout cart.py", True),
        ("checkout HEAD -- cart.py", True),
        ("checkout HEAD~ cart.py", False),
        ("restore -s HEAD~ cart.py", False),
    ],
)
def test_only_a_checkout_from_head_gives_heads_file(shop, command, exact):
    shop.by_hand("Add a line", {"cart.py": CART + "later = True\n"})
    shop.session().shell(f"git {command}").edit("cart.py", "item.price", "item.cost")
    assert recovered(shop)[1] == exact


def test_placeholders_are_filled_in_from_git(shop):
    text = 'KEY = "AKIAQ3EGRJ7XK2M9PLWD"\nHOME = "/home/ada/shop"\nMAIL = "ada.l@gmail.com"\nDEBUG = 0\n'
    shop.by_hand("Add settings", {"settings.py": text})
    agent = shop.session().edit("settings.py", text.splitlines(keepends=True)[0], 'K = "AKIAQ3EGRJ7XK2M9PLWD"\n')
    assert recovered(shop, name="settings.py") == (on_disk(shop, "settings.py"), True)
    agent.create("settings.py", text.replace("= 0", "= 1"))
    assert recovered(shop, name="settings.py") == (on_disk(shop, "settings.py"), True)
    agent.create("settings.py", text.replace("Q3EG", "Z5EG"))
    assert not recovered(shop, name="settings.py")[1]


def test_git_shows_the_line_endings_that_a_result_hides(shop):
    shop.by_hand("Add notes", {"notes.txt": "\ufeffa\r\nb\r\n"})
    agent = shop.session(recorded_as=ELSEWHERE).edit("cart.py", "item.price", "item.cost")
    agent.call("Edit", file_path=f"{ELSEWHERE}/notes.txt", old_string="b", new_string="c\nd")
    agent.result(toolUseResult={"originalFile": "a\nb\n"})
    assert recovered(shop, name="notes.txt") == ("\ufeffa\r\nc\r\nd\r\n", True)


@pytest.mark.parametrize(("script", "exact"), [("s/absent/x/", True), ("s/total/sum/", False)])
def test_the_hash_in_a_diff_settles_a_doubt(shop, script, exact):
    agent = shop.session().edit("cart.py", "item.price", "item.cost").shell(f"sed -i.bak {script} cart.py")
    assert not recovered(shop)[1]
    agent.shell("git diff")
    assert recovered(shop)[1] == exact


def test_the_hash_in_a_diff_shows_what_a_person_changed(shop):
    (shop.folder / "cart.py").write_text(CART + "by_hand = True\n")
    shop.session().edit("cart.py", "item.price", "item.cost").shell("git diff")
    assert not recovered(shop)[1]
