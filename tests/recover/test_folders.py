"""A folder gives everything known below it, and nothing is written outside the target."""

import pytest
from transcripts import Claude


def session_with(files, cwd="/srv/shop"):
    session = Claude(cwd=cwd)
    for path, text in files.items():
        session.call("Write", file_path=path, content=text).result()
    return session


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_everything_below_a_deleted_folder_comes_back(jcr, home):
    session = session_with({"/srv/shop/src/a": "A", "/srv/shop/src/deep/old": "B", "/srv/shop/src2/c": "C"})
    session.run("mv src/deep/old src/deep/b").call(
        "Edit", file_path="src/edited", old_string="a", new_string="b"
    ).result()
    jcr("import", session.run("rm -rf src").write(home))
    listed = jcr("recover", "/srv/shop/src", "-o", home / "out").stdout
    assert files_in(home / "out") == {"a": "A", "deep/b": "B"}
    assert "content unknown" in listed


def test_a_folder_that_was_moved_is_known_under_its_new_name(jcr, home):
    jcr("import", session_with({"/srv/shop/old/a": "A"}).run("mv old new").run("rm -r new").write(home))
    jcr("recover", "/srv/shop/new", "-o", home / "out")
    assert files_in(home / "out") == {"a": "A"}


def test_a_windows_folder_comes_back_anywhere(jcr, home):
    jcr("import", session_with({"C:\\shop\\src\\a.txt": "A"}, "C:\\shop").write(home))
    jcr("recover", "C:/shop", "-o", home / "out")
    assert files_in(home / "out") == {"src/a.txt": "A"}


def test_other_files_are_overwritten_only_with_force(jcr, home):
    jcr("import", session_with({"/srv/shop/a": "A", "/srv/shop/b": "B"}).write(home))
    (home / "out").mkdir()
    (home / "out/a").write_text("mine")
    jcr("recover", "/srv/shop", "-o", home / "out", exits=2)
    assert files_in(home / "out") == {"a": "mine", "b": "B"}
    jcr("recover", "/srv/shop", "-o", home / "out", "--force")
    assert files_in(home / "out") == {"a": "A", "b": "B"}


@pytest.mark.parametrize(
    "name", ["../outside/x", "link/x", "file", ".git/hooks/x", "/outside/x", "..\\..\\outside\\x", "a/x", "n" * 300]
)
def test_no_path_leads_out_of_the_target(jcr, tmp_path, name):
    target, outside = tmp_path / "place/out", tmp_path / "place/outside"
    target.mkdir(parents=True)
    outside.mkdir()
    (target / "link").symlink_to(outside)
    (target / "file").symlink_to(outside / "x")
    jcr("import", session_with({"/srv/shop/a": "A", "/srv/shop/z": "Z", f"/srv/shop/{name}": "bad"}).write(tmp_path))
    jcr("recover", "/srv/shop", "-o", target, "--force", exits=None)
    assert not files_in(outside) and not (target / ".git").exists()
    assert sorted(target.parent.iterdir()) == [target, outside] and (target / "z").read_text() == "Z"
