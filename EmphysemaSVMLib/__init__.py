"""Emphysema segmentation and regional figures from chest CT, by texture and an SVM."""

from importlib import import_module
from typing import Any

from EmphysemaSVMLib.errors import EmphysemaSVMError
from EmphysemaSVMLib.version import __version__

# Imported on first use, so that Slicer's start and `--help` load nothing heavy.
_PUBLIC = {
    "Detection": "detection",
    "Model": "model",
    "bundled_model": "model",
    "chest_phantom": "ct.phantom",
    "detect": "detection",
    "load_model": "model",
    "read_ct": "ct.reading",
    "write_results": "results.export",
}

__all__ = ["EmphysemaSVMError", "__version__", *_PUBLIC]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)
