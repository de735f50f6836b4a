import pytest
from histories import write_shop


@pytest.fixture
def shop(jcr):
    jcr("import", write_shop())
    return jcr


@pytest.fixture
def recipient(jcr):
    """Its identity is in key.txt."""
    return jcr("keygen", "--age", "key.txt").stdout.strip()


@pytest.fixture
def cloned(new_jcr):
    """Clones `remote` on a wiped machine."""

    def clone(*options, remote="remote", exits=0):
        machine = new_jcr()
        machine.said = machine("clone", remote, *options, exits=exits).output
        return machine

    return clone
