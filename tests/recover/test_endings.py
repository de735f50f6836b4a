"""CRLF and a byte order mark that a client's read hides, and the signs that give them away."""

import pytest
from recovering import PATH, edit, gist, read, wrote
from repositories import Shop
from transcripts import Claude

LF, CRLF = "one = 1\ntwo = 2\n", "one = 1\r\ntwo = 2\r\n"


def listed(size):
    return f"total 4\n-rw-r--r--@ 1 ada  staff  {size} Mar  2 09:00 cart.py"


@pytest.fixture
def shop(jcr, tmp_path, monkeypatch):
    shop = Shop(tmp_path.resolve() / "shop", jcr)
    monkeypatch.chdir(shop.folder)
    return shop


@pytest.mark.parametrize(
    ("command", "output", "content"),
    [
        ("ls -l", listed(16), LF),
        ("ls -l", listed(18), CRLF),
        ("ls -l", listed(19), "\ufeff" + LF),
        ("wc -c cart.py", "  21 cart.py", "\ufeff" + CRLF),
        ("wc -l cart.py old_cart.py", "2 cart.py\n18 old_cart.py", LF),
        ("file cart.py", "cart.py: Unicode text, UTF-8 (with BOM) text, with CRLF line terminators", "\ufeff" + CRLF),
        ("git add .", "warning: in the working copy of 'cart.py', CRLF will be replaced by LF the next time", CRLF),
        ("git add .", "warning: in the working copy of 'cart.py', LF will be replaced by CRLF the next time", LF),
    ],
)
def test_another_calls_output_shows_them(recover, command, output, content):
    session = edit(read(Claude().run(command, output), LF), "1", "3", originalFile=LF)
    assert gist(recover(session)) == (content.replace("1", "3"), True)


def test_a_size_after_an_edit_says_nothing_of_the_file_before(recover):
    session = edit(read(Claude(), LF), "1", "100").run("ls -l", listed(18))
    assert gist(recover(session)) == (LF.replace("1", "100"), True)


def test_a_search_prints_the_cr(recover):
    printed = "1:one = 1\r\n2:two = 2"
    session = Claude().call("Bash", command="grep -n = cart.py").result(printed, toolUseResult={"stdout": printed})
    assert gist(recover(read(session, LF))) == (CRLF, True)


def test_the_doubt_outlives_a_later_read_of_another_content(recover):
    path = "C:\\shop\\cart.py"
    assert not recover(read(read(Claude(), "a\n", path=path), "b\n", path=path), path=path)["exact"]


def test_a_write_over_a_file_with_crlf_may_have_kept_that(recover):
    session = wrote(CRLF).call("Write", file_path=PATH, content="new\n").result()
    session.records[-1]["toolUseResult"] = {"type": "update", "originalFile": LF}
    assert gist(recover(session)) == ("new\n", False)


@pytest.mark.parametrize(("neighbour", "is_exact"), [(CRLF, False), (LF, True)])
def test_the_files_around_it_raise_a_doubt(shop, neighbour, is_exact):
    shop.by_hand("Add more", {"lib/a.py": neighbour, "lib/b.py": neighbour})
    read(shop.session(recorded_as="/srv/shop").edit("cart.py", "item.price", "cost"), LF, path="/srv/shop/lib/new.py")
    assert gist(shop.record().json("recover", "/srv/shop/lib/new.py")) == (LF, is_exact)


@pytest.mark.parametrize("setting", ["echo '*.py text eol=crlf' > .gitattributes", "git config core.autocrlf true"])
def test_git_stores_lf_for_a_file_that_it_checks_out_with_crlf(shop, setting):
    shop.sh(setting)
    shop.by_hand("Add numbers", {"numbers.py": LF})
    shop.session().edit("numbers.py", "1", "3").shell("rm numbers.py")
    assert gist(shop.record().json("recover", "numbers.py")) == (CRLF.replace("1", "3"), True)
