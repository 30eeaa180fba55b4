import pytest

import Testing.desktop


@pytest.fixture
def user(scene):
    """The desktop stand-ins over a fresh scene. An exception in any slot fails the test."""
    Testing.desktop.install()
    from Testing.desktop.pythonqt import slot_errors
    from Testing.desktop.user import user

    user.reset()
    slot_errors.clear()
    yield user
    if slot_errors:
        raise slot_errors[0]
