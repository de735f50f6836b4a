import pytest
from recovering import PATH


@pytest.fixture
def recover(jcr, home):
    def run(*sessions, path=PATH, options=(), exits=0):
        jcr("import", *(each.write(home) for each in sessions))
        return jcr.json("recover", path, *options, exits=exits)

    return run
