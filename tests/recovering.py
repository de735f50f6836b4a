"""Sessions that write, edit and read one file."""

from transcripts import Claude

PATH = "/srv/shop/cart.py"
TEXT = "def total(items):\n\treturn sum(items)\n"


def wrote(text=TEXT, path=PATH, name="session"):
    return Claude(name).prompt("Write the cart").call("Write", file_path=path, content=text).result()


def edit(session, old, new, **result):
    session.call("Edit", file_path=PATH, old_string=old, new_string=new)
    return session.result(toolUseResult=result) if result else session.result()


def read(session, text, first=1, total=None, path=PATH):
    file = {"filePath": path, "content": text, "startLine": first, "totalLines": total or text.count("\n") + 1}
    return session.call("Read", file_path=path).result("…", toolUseResult={"type": "text", "file": file})


def patched(session, body):
    patch = f"*** Begin Patch\n{body}\n*** End Patch"
    return session.call("apply_patch", input=patch).result("Exit code: 0\nOutput:\nSuccess.")


def gist(found):
    return found["content"], found["exact"]
