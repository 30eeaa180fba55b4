"""Emphysema segmentation and regional figures from chest CT, by texture and an SVM."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from EmphysemaSVMLib.core.errors import EmphysemaSVMError as EmphysemaSVMError
from EmphysemaSVMLib.core.version import __version__ as __version__

if TYPE_CHECKING:
    from EmphysemaSVMLib.analysis import detect as detect, measure as measure
    from EmphysemaSVMLib.anatomy.lung_mask import LungMask as LungMask
    from EmphysemaSVMLib.anatomy.phantom import chest_phantom as chest_phantom
    from EmphysemaSVMLib.cohort.batch import run_batch as run_batch
    from EmphysemaSVMLib.cohort.job import Choices as Choices
    from EmphysemaSVMLib.core.segments import Labels as Labels
    from EmphysemaSVMLib.detection import Detection as Detection
    from EmphysemaSVMLib.emphysema.model import (
        Model as Model,
        bundled_model as bundled_model,
        load_model as load_model,
    )
    from EmphysemaSVMLib.io.images import read_ct as read_ct
    from EmphysemaSVMLib.io.markups import read_fissure_points as read_fissure_points
    from EmphysemaSVMLib.io.segment_files import (
        read_labels as read_labels,
        read_lung_mask as read_lung_mask,
    )
    from EmphysemaSVMLib.pairs.pair import Pair as Pair
    from EmphysemaSVMLib.pairs.pairing import pair as pair
    from EmphysemaSVMLib.reports.export import write_results as write_results
    from EmphysemaSVMLib.reports.pair_export import write_pair as write_pair
    from EmphysemaSVMLib.training.comparison import compare as compare
    from EmphysemaSVMLib.training.evaluation import evaluate as evaluate
    from EmphysemaSVMLib.training.feature_table import feature_table as feature_table
    from EmphysemaSVMLib.training.manifest import read_manifest as read_manifest
    from EmphysemaSVMLib.training.recipe import PRESETS as PRESETS, Recipe as Recipe
    from EmphysemaSVMLib.training.regions import Segment as Segment, Study as Study
    from EmphysemaSVMLib.training.reports import (
        write_comparison as write_comparison,
        write_report as write_report,
    )
    from EmphysemaSVMLib.training.summary import card_text as card_text
    from EmphysemaSVMLib.training.trainer import train as train
    from EmphysemaSVMLib.training.training_set import (
        TrainingSet as TrainingSet,
        load_training_set as load_training_set,
    )
else:
    # Imported on first use, so that Slicer's start and `--help` load nothing heavy.
    _HOMES = {
        "Detection": "detection",
        "measure": "analysis",
        "Labels": "core.segments",
        "read_labels": "io.segment_files",
        "detect": "analysis",
        "LungMask": "anatomy.lung_mask",
        "chest_phantom": "anatomy.phantom",
        "run_batch": "cohort.batch",
        "Choices": "cohort.job",
        "Model": "emphysema.model",
        "bundled_model": "emphysema.model",
        "load_model": "emphysema.model",
        "read_ct": "io.images",
        "read_fissure_points": "io.markups",
        "read_lung_mask": "io.segment_files",
        "Pair": "pairs.pair",
        "pair": "pairs.pairing",
        "write_pair": "reports.pair_export",
        "write_results": "reports.export",
        "compare": "training.comparison",
        "evaluate": "training.evaluation",
        "feature_table": "training.feature_table",
        "read_manifest": "training.manifest",
        "PRESETS": "training.recipe",
        "Recipe": "training.recipe",
        "Segment": "training.regions",
        "Study": "training.regions",
        "write_comparison": "training.reports",
        "write_report": "training.reports",
        "card_text": "training.summary",
        "train": "training.trainer",
        "TrainingSet": "training.training_set",
        "load_training_set": "training.training_set",
    }
    __all__ = ["EmphysemaSVMError", "__version__", *_HOMES]

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
