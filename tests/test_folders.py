"""The default folders."""

import platformdirs
import pytest

from jcr_ledger.folders import APP, conventional_folders


@pytest.mark.parametrize("variables", [{}, {"XDG_DATA_HOME": "/data"}, {"XDG_CONFIG_HOME": ""}])
def test_the_usual_folders_are_those_of_platformdirs(monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    expected = platformdirs.user_data_dir(APP, appauthor=False), platformdirs.user_config_dir(APP, appauthor=False)
    assert conventional_folders() == expected
