"""The packages that training needs and Slicer does not bundle."""

import importlib
import subprocess

import slicer.packaging
from slicer.i18n import tr as _

from EmphysemaSVMLib.core.errors import EmphysemaSVMError

_TRAINING = ["scikit-learn>=1.10", "matplotlib>=3.11"]


def ensure_training_packages() -> None:
    """Asks before it installs anything."""
    try:
        slicer.packaging.pip_ensure(_TRAINING, requester="EmphysemaSVM")
        importlib.invalidate_caches()
        for module in ("sklearn", "matplotlib"):
            importlib.import_module(module)
    except (RuntimeError, subprocess.CalledProcessError, ImportError) as error:
        raise EmphysemaSVMError(
            _(
                "Training needs scikit-learn and matplotlib, which were not installed. Allow the "
                "installation and check the internet connection. Detection works without them."
            )
        ) from error
