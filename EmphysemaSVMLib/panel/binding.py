"""Keeps the panel's inputs in the parameter node, so that they are saved with the scene."""

import json
from collections.abc import Callable
from typing import Any

from EmphysemaSVMLib.panel.choices import choose, chosen, upgrade
from EmphysemaSVMLib.scene.nodes import Node

# The end of a widget's name gives its property and the signal of a change.
_KINDS = {
    "Check": ("checked", "toggled(bool)"),
    "Combo": ("currentIndex", "currentIndexChanged(int)"),
    "Count": ("value", "valueChanged(int)"),
    "Number": ("value", "valueChanged(double)"),
    "Slider": ("value", "valueChanged(double)"),
    "Path": ("currentPath", "editTextChanged(QString)"),
    "Selector": ("currentNodeID", "currentNodeIDChanged(QString)"),
}


class Binding:
    """A widget's name is its parameter's name, and the .ui file holds the defaults."""

    def __init__(self, ui: Any, changed: Callable[[], None]) -> None:
        self.node: Node | None = None
        self._changed, self._showing = changed, False
        self._inputs = {
            name: (widget, prop, getattr(widget, prop))
            for name, widget in vars(ui).items()
            for kind, (prop, _) in _KINDS.items()
            # Capitalised names are CTK's inner widgets, which are not inputs.
            if name.endswith(kind) and name[0].islower()
        }
        for name in self._inputs:
            self.watch(name, self._storing(name))

    def watch(self, name: str, slot: Callable[[Any], None]) -> None:
        """Call `slot` with each new value of an input."""
        widget = self._inputs[name][0]
        signal = next(signal for kind, (_, signal) in _KINDS.items() if name.endswith(kind))
        # ctkPathLineEdit's own signal is silent when the path is cleared or has another suffix.
        (widget.comboBox() if name.endswith("Path") else widget).connect(signal, slot)

    @property
    def by_user(self) -> bool:
        """False while widgets change only to show the parameter node."""
        return self.node is not None and not self._showing

    def _storing(self, name: str) -> Callable[[Any], None]:
        def store(value: Any) -> None:
            if self.node is None or self._showing:
                return
            if name.endswith("Selector"):
                self.node.SetNodeReferenceID(name, value or None)
            elif name.endswith("Combo"):
                self.set(name, chosen(self._inputs[name][0]))
            else:
                self.set(name, value)
            self._changed()

        return store

    def get(self, name: str, default: Any = None) -> Any:
        stored = self.node.GetParameter(name) if self.node else ""
        return json.loads(stored) if stored else default

    def set(self, name: str, value: Any) -> None:
        if self.node:
            self.node.SetParameter(name, json.dumps(value))

    def show(self, node: Node | None) -> None:
        """Follow `node` from now on, or nothing while a scene closes or loads."""
        self.node = node
        if node is None:
            return
        upgrade(node)
        self._showing = True
        try:
            for name, (widget, prop, default) in self._inputs.items():
                if name.endswith("Selector"):
                    widget.setCurrentNode(node.GetNodeReference(name))
                elif name.endswith("Combo"):
                    choose(widget, self.get(name))
                else:
                    setattr(widget, prop, self.get(name, default))
        finally:
            self._showing = False
