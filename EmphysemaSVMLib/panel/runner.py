"""Runs one job at a time, with a progress bar, Cancel, and errors as plain sentences."""

import logging
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import qt
import slicer
import slicer.util
from slicer.i18n import tr as _

from EmphysemaSVMLib.core.errors import EmphysemaSVMError
from EmphysemaSVMLib.core.progress import Progress

_SECTIONS = ("detect", "results", "pair", "model", "retrain", "cohort", "advanced")
_YIELD_EVERY_MS, _YIELD_S = 10, 0.01


class Cancelled(Exception):
    """A job that keeps part of its work says so in the message."""


@contextmanager
def threads_kept_running() -> Iterator[None]:
    """Lets Python's other threads run while a modal dialog is open.

    A dialog's event loop keeps the GIL until it closes, but it still serves timers.
    """
    timer = qt.QTimer()
    timer.connect("timeout()", lambda: time.sleep(_YIELD_S))
    timer.start(_YIELD_EVERY_MS)
    try:
        yield
    finally:
        timer.stop()


class Runner:
    """The job runs on the main thread, which alone may touch MRML and Qt.

    Its heavy parts run on worker threads, and the events are processed at each progress report.
    """

    def __init__(self, ui: Any, changed: Callable[[], None]) -> None:
        self._ui, self._changed = ui, changed
        self.busy = self._cancelled = False
        ui.progressRow.visible = ui.statusLabel.visible = False
        ui.cancelButton.connect("clicked()", self.cancel)

    def cancel(self) -> None:
        self._cancelled = True

    def say(self, status: str) -> None:
        self._ui.statusLabel.text, self._ui.statusLabel.visible = status, bool(status)

    def slot(self, section: Any, job: Callable[[Progress], None]) -> Callable[[], None]:
        return lambda: self.run(section, job)

    def run(self, section: Any, job: Callable[[Progress], None]) -> None:
        """Progress and status appear under `section`: the top of the panel may be out of view."""
        if self.busy:
            return
        layout = self._ui.sections.layout()
        for widget in (self._ui.statusLabel, self._ui.progressRow):
            widget.parentWidget().layout().removeWidget(widget)
            layout.insertWidget(layout.indexOf(section) + 1, widget)
        focused = qt.QApplication.focusWidget()
        self._set_busy(True)
        message = details = ""
        try:
            job(self._progress)
        except Cancelled as cancelled:
            self.say(str(cancelled) or _("Cancelled. Nothing was changed."))
        except EmphysemaSVMError as error:
            message = str(error)
        except Exception as error:
            logging.exception("EmphysemaSVM failed")
            message = _("Something unexpected went wrong: {error}").format(error=error)
            details = traceback.format_exc()
        finally:
            self._set_busy(False)
        # Disabling a section takes away the keyboard focus, so it is given back.
        if focused and not qt.QApplication.focusWidget():
            focused.setFocus(qt.Qt.OtherFocusReason)
        if message:
            slicer.util.errorDisplay(message, windowTitle=_("Emphysema SVM"), detailedText=details)

    def _set_busy(self, busy: bool) -> None:
        self.busy, self._cancelled = busy, False
        self._ui.progressRow.visible = False
        for name in _SECTIONS:
            getattr(self._ui, f"{name}Section").enabled = not busy
        if busy:
            self.say("")
        else:
            self._changed()

    def _progress(self, fraction: float, step: str) -> None:
        self._ui.progressRow.visible = True
        self._ui.progressBar.value = round(100 * fraction)
        self._ui.progressBar.format = step.replace("%", " percent")
        slicer.app.processEvents()
        if self._cancelled:
            raise Cancelled
