"""The names of the combo boxes' items, and the settings of scenes that had no such names."""

import json
from typing import Any

from EmphysemaSVMLib.scene.nodes import Node

FILE, TRAINED = "file", "trained"

# These names are in the order of the form's items.
_NAMES = {
    "modelCombo": ("rbf", "linear", "polynomial", FILE, TRAINED),
    "presetCombo": ("default", "paper"),
    "startCombo": ("refine", "scratch"),
    "kernelCombo": ("rbf", "linear", "polynomial"),
    "searchCombo": ("quick", "paper", "fixed"),
    "fissureCombo": ("right_oblique", "right_horizontal", "left_oblique"),
    "cohortSeriesCombo": ("", "thinnest", "softest"),
    "pairCombo": ("expiration", "follow_up"),
    "figuresCombo": (
        "main",
        "subtypes",
        "volumes",
        "density",
        "harmonised",
        "thresholds",
        "neighbours",
        "boundaries",
    ),
}
# 0.1.0 saved a choice as its place in these lists, so they never change.
_FORMAT_1 = {
    "modelCombo": ("rbf", "linear", "polynomial", "file", "trained"),
    "presetCombo": ("default", "paper"),
    "startCombo": ("refine", "scratch"),
    "kernelCombo": ("rbf", "linear", "polynomial"),
    "searchCombo": ("quick", "paper", "fixed"),
}
_FORMAT = "format"


def chosen(combo: Any) -> str:
    return _NAMES[combo.objectName][combo.currentIndex]


def choose(combo: Any, name: str | None) -> None:
    """A name that this version lacks gives the default, which comes first."""
    names = _NAMES[combo.objectName]
    combo.currentIndex = names.index(name) if name in names else 0


def upgrade(node: Node) -> None:
    """Bring the parameter node of any earlier version up to date."""
    if node.GetParameter(_FORMAT):
        return
    # A new node is empty, and has nothing to convert.
    if node.GetParameterCount() or node.GetNodeReferenceID("volumeSelector"):
        for combo, names in _FORMAT_1.items():
            for index, name in enumerate(names):
                if node.GetParameter(combo) == str(index):
                    node.SetParameter(combo, json.dumps(name))
        # Recipes of that version had no lesion features.
        node.SetParameter("lesionsCheck", "false")
    node.SetParameter(_FORMAT, "2")
