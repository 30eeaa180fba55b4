"""Runs one job at a time, with a progress bar, Cancel, and errors as plain sentences."""

import logging
import traceback
from collections.abc import Callable
from typing import Any

import slicer
import slicer.util
from slicer.i18n import tr as _

from EmphysemaSVMLib.errors import EmphysemaSVMError
from EmphysemaSVMLib.progress import Progress


class Cancelled(Exception):
    pass


class Runner:
    """The job runs on the main thread, which alone may touch MRML and Qt.

    Its heavy parts run on worker threads, and the events are processed at each progress report.
    """

    def __init__(self, ui: Any, changed: Callable[[], None]) -> None:
        self._ui, self._changed = ui, changed
        self.busy = self._cancelled = False
        ui.progressRow.visible = False
        ui.cancelButton.connect("clicked()", self.cancel)

    def cancel(self) -> None:
        self._cancelled = True

    def slot(self, job: Callable[[Progress], None]) -> Callable[[], None]:
        return lambda: self.run(job)

    def run(self, job: Callable[[Progress], None]) -> None:
        if self.busy:
            return
        self._set_busy(True)
        message = details = ""
        try:
            job(self._progress)
        except Cancelled:
            self._ui.statusLabel.text = _("Cancelled. Nothing was changed.")
        except EmphysemaSVMError as error:
            message = str(error)
        except Exception as error:
            logging.exception("EmphysemaSVM failed")
            message = _("Something unexpected went wrong: {error}").format(error=error)
            details = traceback.format_exc()
        finally:
            self._set_busy(False)
        if message:
            slicer.util.errorDisplay(message, windowTitle=_("Emphysema SVM"), detailedText=details)

    def _set_busy(self, busy: bool) -> None:
        self.busy, self._cancelled = busy, False
        self._ui.progressRow.visible = False
        self._ui.sections.enabled = not busy
        if busy:
            self._ui.statusLabel.text = ""
        else:
            self._changed()

    def _progress(self, fraction: float, step: str) -> None:
        self._ui.progressRow.visible = True
        self._ui.progressBar.value = round(100 * fraction)
        self._ui.progressBar.format = step.replace("%", " percent")
        slicer.app.processEvents()
        if self._cancelled:
            raise Cancelled
