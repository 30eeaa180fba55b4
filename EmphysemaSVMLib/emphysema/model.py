"""A trained model and its file."""

import hashlib
import json
import re
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from EmphysemaSVMLib.core import defaults
from EmphysemaSVMLib.core.arrays import Array, Floats
from EmphysemaSVMLib.core.classes import MAX_CLASSES
from EmphysemaSVMLib.core.errors import as_path, require_type
from EmphysemaSVMLib.core.resources import RESOURCES
from EmphysemaSVMLib.emphysema import migration
from EmphysemaSVMLib.emphysema.method import Method
from EmphysemaSVMLib.io.archive import Archive, Header
from EmphysemaSVMLib.svm.classifier import Classifier
from EmphysemaSVMLib.svm.kernels import Kernel
from EmphysemaSVMLib.texture import spots
from EmphysemaSVMLib.texture.features import feature_names

_REFINED = "+"  # A refinement is stored under its SVM's name with this suffix.
_NO_SUBTYPE_BELOW = 0.005  # This is under the lowest threshold, and spares most of a healthy lung.
_ARCHIVE = Archive("model", version=3, max_mb=256)


@dataclass(frozen=True, eq=False)
class Model:
    """One SVM tells normal from emphysema; a second names the class, if there are several."""

    name: str
    method: Method
    classes: tuple[str, ...]
    """The class names, with normal first. Class k has label k + 1."""
    detector: Classifier
    subtyper: Classifier | None
    card: dict[str, Any]
    """What it was trained on, and its scores."""
    spotter: Classifier | None = None
    """Judges single dark spots, for the "lesions" features and for drawing holes."""
    reference: dict[str, Floats] = field(default_factory=dict)
    """The features of some "normal" and "diseased" tiles, on which refining shows its effect."""
    known_as: dict[str, str] = field(default_factory=dict)
    """The fingerprint that an earlier release gave this model, under the digest of its content."""

    def __post_init__(self) -> None:
        n_classes = 1 + (self.subtyper.n_classes if self.subtyper else 1)
        n_features = len(feature_names(self.method))
        n_spot_features = len(spots.NAMES) + 3 * self.method.sees_noise
        if not (
            all(isinstance(text, str) and text for text in (self.name, *self.classes))
            and isinstance(self.card.get("recipe", {}), dict)
            and isinstance(self.card.get("credits", []), list)
            and len(set(self.classes)) == len(self.classes) == n_classes <= MAX_CLASSES
            and all(re.fullmatch("[0-9a-f]{16}", own) for own in self.known_as.values())
            and self.detector.n_classes == 2
            and all(own.shape[1:] == (n_features,) for own in self.reference.values())
            and None not in (self.method.pixel_mm, self.method.window_hu)
            and all(
                len(stage.mean) == n_features for stage in (self.detector, self.subtyper) if stage
            )
            and (
                not self.spotter
                or (len(self.spotter.mean), self.spotter.n_classes) == (n_spot_features, 2)
            )
        ):
            raise ValueError("the method, classes and SVMs do not fit together")

    @property
    def _stages(self) -> dict[str, Classifier]:
        stages = {"detector": self.detector, "subtyper": self.subtyper, "spotter": self.spotter}
        found = {name: stage for name, stage in stages.items() if stage}
        for name in [*found]:
            while refinement := found[name].refinement:
                found[name := name + _REFINED] = refinement
        return found

    def channels(self, features: Floats) -> Floats:
        """(tile, channel): P(emphysema), then P(class | emphysema) for each emphysema class."""
        channels = np.ones((len(features), len(self.classes)))
        channels[:, 0] = self.detector.probabilities(features)[:, 1]
        if self.subtyper:
            possible = channels[:, 0] > _NO_SUBTYPE_BELOW
            channels[:, 1:] = 1 / self.subtyper.n_classes
            channels[possible, 1:] = self.subtyper.probabilities(features[possible])
        return channels

    @cached_property
    def fingerprint(self) -> str:
        """A digest that is equal for two models only if they give the same answers."""
        digest = self._digest()
        return self.known_as.get(digest, digest)

    def _digest(self) -> str:
        arrays = {
            name: [own.shape, hashlib.sha256(own.astype("<f8").tobytes()).hexdigest()]
            for name, own in self._arrays().items()
        }
        canonical = json.dumps(self._learnt() | {"arrays": arrays}, sort_keys=True)
        return hashlib.sha256(canonical.encode()).hexdigest()[:16]

    def _learnt(self) -> dict[str, Any]:
        svms = {name: stage.parameters for name, stage in self._stages.items()}
        return {"classes": self.classes, "method": self.method.as_json(), "svms": svms}

    def _arrays(self) -> dict[str, Array]:
        return {
            f"{name}/{key}": array
            for name, stage in self._stages.items()
            for key, array in stage.arrays.items()
        }

    @property
    def origin(self) -> str:
        """Where the model came from: "bundled", or else "refined" or "trained" by a user."""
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
        header = {"name": self.name, **self._learnt(), "known_as": self.known_as, "card": self.card}
        reference = {f"reference/{name}": own for name, own in self.reference.items()}
        return _ARCHIVE.to_bytes(header, self._arrays() | reference)

    def save(self, path: str | Path) -> None:
        _ARCHIVE.save(self.to_bytes(), as_path("The model file", path))


def load_model(source: str | Path | bytes) -> Model:
    """Open a model file, or the result of `Model.to_bytes`."""
    return _ARCHIVE.read(
        source if isinstance(source, bytes) else as_path("The model", source), _restore
    )


def is_model(path: Path) -> bool:
    return _ARCHIVE.holds(path)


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
    for name in sorted(stages, key=len, reverse=True):
        stages[name] = replace(stages[name], refinement=stages.get(name + _REFINED))
    earlier = header["format_version"] < _ARCHIVE.version
    model = Model(
        header["name"],
        Method.restore(migration.method_of(header) if earlier else header["method"]),
        tuple(header["classes"]),
        stages["detector"],
        stages.get("subtyper"),
        header["card"],
        stages.get("spotter"),
        {key.split("/")[1]: own for key, own in arrays.items() if key.startswith("reference/")},
        {} if earlier else header["known_as"],
    )
    if not earlier:
        return model
    hashed = model.method.as_json(), model.classes, model._stages.values()
    return replace(model, known_as={model.fingerprint: migration.released_fingerprint(*hashed)})
