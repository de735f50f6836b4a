from contextlib import closing

import pytest
from opencode_store import Database


@pytest.fixture
def store(home):
    """Where `import` looks by default."""
    database = Database(home / ".local" / "share" / "opencode" / "opencode.db")
    with closing(database.db):
        yield database
