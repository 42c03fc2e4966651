import pytest

from roadweather.web import board
from tests.web.site import running_site


@pytest.fixture(autouse=True)
def _board_is_always_fresh(monkeypatch):
    monkeypatch.setattr(board, "FRESH_SECONDS", 0)


@pytest.fixture(scope="module")
def _module_site():
    with running_site() as site:
        yield site


@pytest.fixture
def site(_module_site):
    """Its history is that of the whole module, so tests of the past name their own cameras."""
    _module_site.show()
    _module_site.fleet.problems = []
    return _module_site
