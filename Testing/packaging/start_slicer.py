"""Start as Slicer does with one additional module path, then run the named self-tests.

Usage: python -m Testing.packaging.start_slicer MODULE_FOLDER [TEST ...]
"""

import importlib
import json
import sys
import tempfile
import unittest
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import slicer
import slicer.util

from Testing import desktop

ROOT = Path(__file__).resolve().parents[2]
HEAVY = ("numpy", "scipy", "SimpleITK", "pydicom", "PIL", "sklearn", "matplotlib")


def load(folder):
    """The module file, and the properties that it gives its C++ parent."""
    sys.path[:] = [folder, *(entry for entry in sys.path if Path(entry).resolve() != ROOT)]
    assert "EmphysemaSVMLib" not in sys.modules
    terminologies = {"Terminologies": slicer.vtkSlicerTerminologiesModuleLogic()}
    parent = SimpleNamespace()
    # None in sys.modules makes an import fail, even of a package that is already loaded.
    hidden = {name: module for name, module in sys.modules.items() if name.startswith(HEAVY)}
    sys.modules.update(dict.fromkeys([*hidden, *HEAVY]))
    with mock.patch.object(slicer.util, "getModuleLogic", terminologies.__getitem__):
        module = importlib.import_module("EmphysemaSVM")
        module.EmphysemaSVM(parent).setup()
    for name in HEAVY:
        del sys.modules[name]
    sys.modules.update(hidden)
    return module, parent, terminologies["Terminologies"]


def main(folder, *tests):
    desktop.install()
    module, parent, terminologies = load(folder)

    from SampleData import SampleDataLogic

    from Testing.scene.headless import new_scene

    with tempfile.TemporaryDirectory() as cache, new_scene(cache):
        widget = module.EmphysemaSVMWidget()
        widget.enter()
        result = unittest.TextTestRunner().run(
            unittest.TestSuite(map(module.EmphysemaSVMTest, tests))
        )
        widget.exit()
        widget.cleanup()
    library = [m for name, m in sys.modules.items() if name.startswith("EmphysemaSVMLib")]
    return {
        "passed": result.testsRun - len(result.failures + result.errors + result.skipped),
        "files": [m.__file__ for m in (module, *library)],
        "has_icon": not parent.icon.pixmap(16, 16).isNull(),
        "thumbnails": [source["thumbnailFileName"] for source in SampleDataLogic.sources],
        "has_terminology": terminologies.IsTerminologyContextLoaded(
            "Segmentation category and type - EmphysemaSVM"
        ),
        "logic_name": widget.logic.moduleName,
    }


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
