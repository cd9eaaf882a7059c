import pytest
from support.app import Owner, ask, started


@pytest.fixture(scope="session")
def app(tmp_path_factory):
    """One for all these tests, since it takes seconds to start."""
    with started(tmp_path_factory.mktemp("app"), "--no-browser") as running:
        yield running


@pytest.fixture
def owner(app):
    owner = Owner(app)
    ask(app, owner.home + "?lang=en", Cookie=owner.cookie)
    return owner
