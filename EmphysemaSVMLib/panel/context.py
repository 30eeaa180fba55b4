"""What the panel's sections share."""

from dataclasses import dataclass
from typing import Any

from EmphysemaSVMLib.panel.binding import Binding
from EmphysemaSVMLib.panel.runner import Runner
from EmphysemaSVMLib.panel.widgets import Availability
from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic


@dataclass(frozen=True)
class Context:
    ui: Any
    logic: EmphysemaSVMLogic
    settings: Binding
    runner: Runner
    unless: Availability
