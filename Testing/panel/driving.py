"""Operates the panel as a person would."""

import slicer
from PyQt5 import QtCore, QtTest

from Testing.desktop.pythonqt import unwrap


def open_panel():
    from EmphysemaSVMLib.panel.panel import Panel
    from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic
    from Testing.desktop.scripted import module_frame

    frame, logic = module_frame(), EmphysemaSVMLogic()
    panel = Panel(frame.layout(), logic)
    frame.show()
    panel.enter()
    settle()
    return frame, panel, logic


def settle():
    """Let the panel catch up with the scene, and with what that in turn changes."""
    for _ in range(4):
        slicer.app.processEvents()


def click(button):
    settle()
    assert button.enabled, button.toolTip
    button.click()
    settle()


def choose(combo, text):
    assert combo.enabled, combo.toolTip
    index = unwrap(combo).findText(text, QtCore.Qt.MatchContains)
    assert index >= 0
    combo.currentIndex = index
    settle()


def at_first_progress(ui, action):
    """Run `action` from the event loop, once the next job shows its progress."""
    bar, timer = unwrap(ui.progressRow), QtCore.QTimer(unwrap(ui.progressRow))

    def act():
        if bar.isVisible():
            timer.stop()
            action()

    timer.timeout.connect(act)
    timer.start(0)


def wait_until(condition):
    for _ in range(1000):
        if condition():
            return
        QtTest.QTest.qWait(20)
    raise AssertionError("the panel never got there")


def column(table, index):
    return [table.item(row, index).text() for row in range(table.rowCount)]


def regions(ui):
    view = ui.resultsView
    return [view.verticalHeaderItem(row).text().replace("\n", " ") for row in range(view.rowCount)]


def headings(table):
    return [table.horizontalHeaderItem(index).text() for index in range(table.columnCount)]


def click_cell(table, row):
    view = unwrap(table)
    at = view.visualItemRect(view.item(row, 0)).center()
    QtTest.QTest.mouseClick(view.viewport(), QtCore.Qt.LeftButton, pos=at)
    settle()
