"""Publishes the stand-ins under the names that Slicer gives the real things."""

import sys
from types import ModuleType

import slicer
import slicer.util
from PyQt5 import QtCore, QtGui, QtWidgets

from Testing.desktop import application, ctk_widgets, dialogs, mrml_widgets, scripted
from Testing.desktop.loader import QUiLoader
from Testing.desktop.pythonqt import proxy_class, single_shot


def _publish(name, **members):
    sys.modules[name] = module = ModuleType(name)
    vars(module).update(members)
    if name.startswith("slicer."):
        setattr(slicer, name.removeprefix("slicer."), module)


def _named(module, prefix):
    return {name: member for name, member in vars(module).items() if name.startswith(prefix)}


def _proxies(module, prefix):
    return {
        name: proxy_class(member)
        for name, member in _named(module, prefix).items()
        if type(member).__name__ == "wrappertype"
    }


def register():
    qt = _proxies(QtCore, "Q") | _proxies(QtGui, "Q") | _proxies(QtWidgets, "Q")
    qt["QTimer"].singleShot = staticmethod(single_shot)
    qt |= {"Qt": QtCore.Qt, "QUiLoader": QUiLoader, "QFileDialog": dialogs.QFileDialog}
    _publish("qt", **qt)
    _publish("ctk", **_proxies(ctk_widgets, "ctk"), **_proxies(dialogs, "ctk"))
    _publish("slicer.i18n", tr=lambda text: text, translate=lambda context, text: text)
    _publish("slicer.packaging", **_named(dialogs, "pip_"))
    _publish("slicer.ScriptedLoadableModule", **_named(scripted, "Scripted"))
    _publish("SampleData", SampleDataLogic=scripted.SampleDataLogic)
    vars(slicer).update(_proxies(mrml_widgets, "qMRML"))
    slicer.qSlicerScriptedLoadableModuleWidget = application.ScriptedWidget
    slicer.modules = application.Modules()
    slicer.app = application.Application()
