import pytest
from PyQt5 import sip

import Testing.desktop
from Testing.desktop.pythonqt import slot_errors, unwrap
from Testing.desktop.user import user as scripted_user
from Testing.panel.driving import click, open_panel, settle
from Testing.scene.headless import add_volume, paint


@pytest.fixture
def user(scene):
    """The desktop stand-ins over a fresh scene. An exception in any slot fails the test."""
    Testing.desktop.install()
    scripted_user.reset()
    slot_errors.clear()
    yield scripted_user
    if slot_errors:
        raise slot_errors[0]


@pytest.fixture
def opened(user):
    frame, panel, logic = open_panel()
    yield panel, logic
    panel.cleanup()
    sip.delete(unwrap(frame))  # as Slicer does; the garbage collector would do it in any order


@pytest.fixture
def ui(opened):
    return opened[0].ui


@pytest.fixture
def logic(opened):
    return opened[1]


@pytest.fixture
def ct(ui, phantom):
    volume = add_volume(phantom.image)
    settle()
    return volume


@pytest.fixture
def detected(ui, ct, user):
    """The CT, after one click."""
    click(ui.detectButton)
    assert not user.messages
    return ct


@pytest.fixture
def studied(ui, ct, painted, user):
    """The painted segmentation, after it was added to the training set."""
    ui.examplesSelector.setCurrentNode(node := paint(painted))
    click(ui.addStudyButton)
    assert not user.messages
    return node
