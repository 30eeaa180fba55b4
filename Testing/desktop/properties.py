"""Declares the Qt properties of the stand-in widgets."""

from PyQt5 import QtCore, QtWidgets


def stored(name, kind, default, then=None):
    """A property that keeps its value, and calls the method named `then` when that changes."""

    def read(self):
        return vars(self).get("_stored_" + name, default)

    def write(self, value):
        if value != read(self):
            vars(self)["_stored_" + name] = value
            if then:
                getattr(self, then)()

    return QtCore.pyqtProperty(kind, read, write)


def with_setters(cls):
    """Adds the setters that uic calls. The proxy hides those that CALLABLE does not name."""
    for name, member in list(vars(cls).items()):
        setter = "set" + name[0].upper() + name[1:]
        if isinstance(member, QtCore.pyqtProperty) and setter not in vars(cls):
            setattr(cls, setter, member.fset)
    return cls


def row(parent, *children):
    layout = QtWidgets.QHBoxLayout(parent)
    layout.setContentsMargins(0, 0, 0, 0)
    for child in children:
        layout.addWidget(child)
