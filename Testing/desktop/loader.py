"""QUiLoader, which PyQt lacks."""

import io
from xml.etree import ElementTree

import slicer
from PyQt5 import uic

from Testing.desktop.pythonqt import wrap


class QUiLoader:
    def load(self, file):
        import ctk

        tree = ElementTree.parse(file.fileName())
        for custom in tree.iter("customwidget"):
            name = custom.findtext("class")
            library = ctk if name.startswith("ctk") else slicer
            custom.find("header").text = getattr(library, name)._class.__module__
        # uic knows no MRML types, so connections go through the proxy.
        connections = list(tree.iter("connection"))
        for group in tree.iter("connections"):
            group.clear()
        root = uic.loadUi(io.BytesIO(ElementTree.tostring(tree.getroot())))

        def find(name):
            return wrap(root if name == root.objectName() else getattr(root, name))

        for each in connections:
            slot = getattr(find(each.findtext("receiver")), each.findtext("slot").split("(")[0])
            find(each.findtext("sender")).connect(each.findtext("signal"), slot)
        return wrap(root)
