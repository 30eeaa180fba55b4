"""Emphysema segmentation and regional figures from chest CT, by texture and an SVM."""

from importlib import import_module
from typing import Any

from EmphysemaSVMLib.errors import EmphysemaSVMError
from EmphysemaSVMLib.version import __version__

# Imported on first use, so that Slicer's start and `--help` load nothing heavy.
_PUBLIC = {
    "Detection": "detection",
    "Model": "model",
    "PRESETS": "training.recipe",
    "Recipe": "training.recipe",
    "Segment": "training.regions",
    "Study": "training.regions",
    "TrainingSet": "training.training_set",
    "card_text": "training.summary",
    "compare": "training.comparison",
    "evaluate": "training.evaluation",
    "feature_table": "training.feature_table",
    "load_training_set": "training.training_set",
    "read_manifest": "training.manifest",
    "train": "training.trainer",
    "write_comparison": "training.reports",
    "write_report": "training.reports",
    "bundled_model": "model",
    "chest_phantom": "ct.phantom",
    "detect": "detection",
    "load_model": "model",
    "read_ct": "ct.reading",
    "run_batch": "cohort.batch",
    "Choices": "job",
    "write_results": "results.export",
}

__all__ = ["EmphysemaSVMError", "__version__", *_PUBLIC]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)
