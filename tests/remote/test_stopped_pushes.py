"""Imports, erasures and changes of mind in any order, with pushes that stop at any request."""

import random
from datetime import timedelta
from itertools import count

import pytest
from histories import fork_of, leaky
from remotes import every_view, remote_bytes
from transcripts import START

from jcr_ledger.remote.errors import UnreachableError
from jcr_ledger.remote.storage import Storage


def stopping_after(requests, patch):
    made = count()

    def limited(request):
        def run(*arguments):
            if next(made) >= requests:
                raise UnreachableError("stopped")
            return request(*arguments)

        return run

    for name in ("create", "delete_where"):
        patch.setattr(Storage, name, limited(getattr(Storage, name)))


@pytest.mark.parametrize("seed", range(4))
def test_the_next_whole_push_leaves_nothing_erased_and_loses_nothing(jcr, cloned, monkeypatch, seed):
    chance, held, erased = random.Random(seed), {}, []
    for turn in range(9):
        start, word = START + timedelta(days=turn), f"quartz-{turn}-heron"
        step = chance.choice(["new", "grow", "fork", "erase value", "erase session"]) if held else "new"
        if step == "new":
            held[word] = leaky(word, word, start)
            jcr("import", held[word].write())
        else:
            session = held[word := chance.choice(sorted(held))]
            if step == "grow":
                jcr("import", session.run(f"touch {word}.md").write())
            elif step == "fork":
                jcr("import", fork_of(session, start, f"fork-{turn}").prompt("Go on").write())
            else:
                jcr("erase", *(["--value", word] if step == "erase value" else [session.id]), "--yes")
                erased.append(word)
                del held[word]
        choices = chance.choice([["--plain"], ["--plain"], ["--no-text"], ["--plain", "--until", start]])
        with monkeypatch.context() as patch:
            stopping_after(chance.randrange(6), patch)
            jcr("push", "remote", "--all-time", *(choices if seed % 2 else ["--plain"]), exits=None)
    jcr("push", "remote", "--plain", "--all-time")
    sent = remote_bytes("remote")
    assert erased and not [word for word in erased if word.encode() in sent]
    assert every_view(cloned()) == every_view(jcr)
