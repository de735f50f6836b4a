import pytest
from teams import Team, write_team


@pytest.fixture
def team(jcr, new_jcr, tmp_path):
    """With no machine yet."""
    return Team(jcr, new_jcr, tmp_path)


@pytest.fixture(scope="package")
def three(new_jcr, tmp_path_factory):
    """Tests only read it."""
    return write_team(Team(new_jcr(), new_jcr, tmp_path_factory.mktemp("three")))
