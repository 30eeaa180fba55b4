"""CTK's widgets. CALLABLE lists what their headers offer to Python."""

import re

from PyQt5 import QtCore, QtWidgets

from Testing.desktop.properties import row, stored, with_setters


@with_setters
class ctkCollapsibleButton(QtWidgets.QAbstractButton):
    HEADER = 26
    contentsCollapsed = QtCore.pyqtSignal(bool)
    collapsed = stored("collapsed", bool, False, "_fold")
    collapsedHeight = stored("collapsedHeight", int, 0)
    flat = stored("flat", bool, False)

    def __init__(self, parent=None):
        super().__init__(parent)
        self.setContentsMargins(0, self.HEADER, 0, 0)

    def _fold(self):
        self.setMaximumHeight(self.HEADER if self.collapsed else QtWidgets.QWIDGETSIZE_MAX)
        self.setMinimumHeight(self.HEADER if self.collapsed else 0)
        self.contentsCollapsed.emit(self.collapsed)

    def paintEvent(self, event):
        option = QtWidgets.QStyleOptionButton()
        option.initFrom(self)
        option.rect = QtCore.QRect(0, 0, self.width(), self.HEADER)
        painter = QtWidgets.QStylePainter(self)
        painter.drawControl(QtWidgets.QStyle.CE_PushButtonBevel, option)
        title = f"  {'▸' if self.collapsed else '▾'}  {self.text()}"
        painter.drawText(option.rect, QtCore.Qt.AlignVCenter | QtCore.Qt.TextShowMnemonic, title)


@with_setters
class ctkSliderWidget(QtWidgets.QWidget):
    CALLABLE = ("setValue", "setDecimals")
    valueChanged = QtCore.pyqtSignal(float)
    valueIsChanging = QtCore.pyqtSignal(float)
    minimum = stored("minimum", float, 0.0, "_configure")
    maximum = stored("maximum", float, 99.0, "_configure")
    singleStep = stored("singleStep", float, 1.0)
    pageStep = stored("pageStep", float, 10.0)
    decimals = stored("decimals", int, 2, "_configure")
    suffix = stored("suffix", str, "", "_configure")
    tracking = stored("tracking", bool, True)
    value = QtCore.pyqtProperty(
        float, lambda self: self._box.value(), lambda self, value: self._box.setValue(value)
    )

    def __init__(self, parent=None):
        super().__init__(parent)
        # Named as in CTK: childWidgetVariables finds these too.
        self._slider = QtWidgets.QSlider(QtCore.Qt.Horizontal, objectName="Slider")
        self._box = QtWidgets.QDoubleSpinBox(objectName="SpinBox")
        row(self, self._slider, self._box)
        self._box.valueChanged.connect(self.valueChanged)
        self._box.valueChanged.connect(self._configure)

    def _configure(self):
        self._box.setDecimals(self.decimals)
        self._box.setRange(self.minimum, self.maximum)
        self._box.setSuffix(self.suffix)
        self._slider.setRange(round(self.minimum * 100), round(self.maximum * 100))
        self._slider.setValue(round(self.value * 100))


@with_setters
class ctkPathLineEdit(QtWidgets.QWidget):
    CALLABLE = ("setCurrentPath", "comboBox")
    Dirs, Files, Readable, Writable, NoDot, NoDotDot = 0x1, 0x2, 0x10, 0x20, 0x2000, 0x4000
    currentPathChanged = QtCore.pyqtSignal(str)
    filters = stored("filters", int, 0)
    label = stored("label", str, "")
    nameFilters = stored("nameFilters", "QStringList", [])
    settingKey = stored("settingKey", str, "")
    showHistoryButton = stored("showHistoryButton", bool, True)
    currentPath = QtCore.pyqtProperty(
        str, lambda self: self._edit.text(), lambda self, path: self._edit.setText(path)
    )

    def __init__(self, parent=None):
        super().__init__(parent)
        self._box = QtWidgets.QComboBox(editable=True)
        self._edit = self._box.lineEdit()
        row(self, self._box, QtWidgets.QToolButton(text="…"))
        self._edit.textChanged.connect(self._edited)

    def comboBox(self):
        return self._box

    def _edited(self, path):
        """CTK reports only a path that is not empty and has one of the filters' suffixes."""
        suffixes = tuple(re.findall(r"\*(\.\w+)", " ".join(self.nameFilters)))
        if path and path.endswith(suffixes or ""):
            self.currentPathChanged.emit(path)
