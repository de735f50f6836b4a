"""The File page offers each version for download."""

import html
import re

from transcripts import Claude


def test_each_version_downloads_as_its_bytes_and_never_as_a_page(jcr, home, site):
    path, first = '/srv/shop/a"b.html', "<script>alert(1)</script>\r\n"
    session = Claude().prompt("Write it").call("Write", file_path=path, content=first).result()
    session.call("Edit", file_path=path, old_string="1", new_string="2").result().run("rm -r /srv/shop")
    jcr("import", session.write(home))
    get = site(jcr)
    page = get("/-/ledger/file", params={"path": path}).text
    downloads = [get(html.unescape(link)) for link in re.findall(r'href="([^"]*/file/download[^"]*)"', page)]
    assert [each.content.decode() for each in downloads] == [first.replace("1", "2"), first]
    assert downloads[0].headers["content-type"] == "application/octet-stream"
    assert downloads[0].headers["content-disposition"] == 'attachment; filename="a-b.html"'
    assert "deleted" in page
    get("/-/ledger/file/download", 404, params={"path": "/etc/passwd", "after": "x"})
