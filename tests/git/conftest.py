import os
from pathlib import Path

import pytest
from repositories import Shop


@pytest.fixture
def new_shop(tmp_path, jcr, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    return lambda name: Shop(Path(tmp_path, name).resolve(), jcr)


@pytest.fixture
def shop(new_shop, monkeypatch):
    shop = new_shop("shop")
    monkeypatch.chdir(shop.folder)
    return shop
