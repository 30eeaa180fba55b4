"""A trained model and its file."""

import hashlib
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.core.classes import MAX_CLASSES
from EmphysemaSVMLib.core.errors import as_path, require_type
from EmphysemaSVMLib.core.resources import RESOURCES
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.emphysema.migration import migrated
from EmphysemaSVMLib.io import archive
from EmphysemaSVMLib.io.archive import Archive, Header
from EmphysemaSVMLib.svm.classifier import Classifier
from EmphysemaSVMLib.svm.kernels import Kernel
from EmphysemaSVMLib.texture.features import feature_names
from EmphysemaSVMLib.texture.lesions import SPOT_NAMES

_ARCHIVE = Archive("model", version=2, max_mb=256)


@dataclass(frozen=True, eq=False)
class Model:
    """One SVM tells normal from emphysema; a second names the class, if there are several."""

    name: str
    method: Method
    classes: tuple[str, ...]
    """Normal first. Class k has label k + 1."""
    detector: Classifier
    subtyper: Classifier | None
    card: dict[str, Any]
    """What it was trained on, and its scores."""
    spotter: Classifier | None = None
    """Judges single dark spots, for the "lesions" features and for drawing holes."""
    reference: dict[str, Floats] = field(default_factory=dict)
    """The features of some "normal" and "diseased" tiles, on which refining shows its effect."""

    def __post_init__(self) -> None:
        n_classes = 1 + (self.subtyper.n_classes if self.subtyper else 1)
        n_features = len(feature_names(self.method))
        if not (
            all(isinstance(text, str) and text for text in (self.name, *self.classes))
            and isinstance(self.card.get("recipe", {}), dict)
            and isinstance(self.card.get("credits", []), list)
            and len(set(self.classes)) == len(self.classes) == n_classes <= MAX_CLASSES
            and self.detector.n_classes == 2
            and all(own.shape[1:] == (n_features,) for own in self.reference.values())
            and None not in (self.method.pixel_mm, self.method.window_hu)
            and all(
                len(stage.mean) == n_features for stage in (self.detector, self.subtyper) if stage
            )
            and (
                not self.spotter
                or (len(self.spotter.mean), self.spotter.n_classes) == (len(SPOT_NAMES), 2)
            )
        ):
            raise ValueError("the method, classes and SVMs do not fit together")

    @property
    def _stages(self) -> dict[str, Classifier]:
        stages = {"detector": self.detector, "subtyper": self.subtyper, "spotter": self.spotter}
        stages |= {f"{name}_correction": own.correction for name, own in stages.items() if own}
        return {name: stage for name, stage in stages.items() if stage}

    def channels(self, features: Floats) -> Floats:
        """(tile, channel): P(emphysema), then P(class | emphysema) for each emphysema class."""
        channels = np.ones((len(features), len(self.classes)))
        channels[:, 0] = self.detector.probabilities(features)[:, 1]
        if self.subtyper:
            possible = channels[:, 0] > self.method.voting.no_subtype_below
            channels[:, 1:] = 1 / self.subtyper.n_classes
            channels[possible, 1:] = self.subtyper.probabilities(features[possible])
        return channels

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two models only if they give the same answers."""
        digest = hashlib.sha256(repr((self.method, self.classes)).encode())
        for stage in self._stages.values():
            digest.update(repr({k: str(v) for k, v in stage.parameters.items()}).encode())
            for array in stage.arrays.values():
                digest.update(array.tobytes())
        return digest.hexdigest()[:16]

    @property
    def origin(self) -> str:
        """Bundled, or else refined or trained by a user."""
        if self.card.get("refines"):
            return "refined"
        return "bundled" if self.card.get("grouped_by") == "block" else "trained"

    def summary(self) -> dict[str, Any]:
        """What results record of the model."""
        return {
            "name": self.name,
            "fingerprint": self.fingerprint,
            "origin": self.origin,
            "classes": list(self.classes),
            **self.detector.parameters,
            "support_vectors": len(self.detector.support_vectors),
        }

    def to_bytes(self) -> bytes:
        header = {
            "name": self.name,
            "classes": self.classes,
            "method": asdict(self.method),
            "svms": {name: stage.parameters for name, stage in self._stages.items()},
            "card": self.card,
        }
        arrays = {
            f"{name}/{key}": array
            for name, stage in self._stages.items()
            for key, array in stage.arrays.items()
        }
        arrays |= {f"reference/{name}": own for name, own in self.reference.items()}
        return _ARCHIVE.to_bytes(header, arrays)

    def save(self, path: str | Path) -> None:
        archive.save(self.to_bytes(), as_path("The model file", path))


def load_model(source: str | Path | bytes) -> Model:
    """Open a model file, or the result of `Model.to_bytes`."""
    return _ARCHIVE.read(
        source if isinstance(source, bytes) else as_path("The model", source), _restore
    )


@cache
def bundled_model(kernel: str = defaults.KERNEL) -> Model:
    """The model that ships for an SVM kernel."""
    return load_model(bundled_path(kernel))


def chosen_model(model: Model | None) -> Model:
    require_type("The model", model, Model | None, "a Model, from bundled_model() or load_model()")
    return model or bundled_model()


def bundled_path(kernel: str) -> Path:
    return RESOURCES / "Models" / f"{Kernel(kernel).name}.esvm"


def _restore(header: Header, arrays: dict[str, Array]) -> Model:
    stages = {
        name: Classifier.restore(
            parameters,
            {key.split("/")[1]: a for key, a in arrays.items() if key.startswith(f"{name}/")},
        )
        for name, parameters in header["svms"].items()
    }
    stages = {
        n: replace(own, correction=stages.get(f"{n}_correction")) for n, own in stages.items()
    }
    return Model(
        header["name"],
        Method.restore(migrated(header)["method"]),
        tuple(header["classes"]),
        stages["detector"],
        stages.get("subtyper"),
        header["card"],
        stages.get("spotter"),
        {key.split("/")[1]: own for key, own in arrays.items() if key.startswith("reference/")},
    )
