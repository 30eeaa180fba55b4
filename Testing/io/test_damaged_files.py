"""Whatever happens to a model or a training set, only our own error comes out."""

import contextlib
import io
import json
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

from EmphysemaSVMLib import EmphysemaSVMError, Recipe, card_text, load_model, load_training_set
from EmphysemaSVMLib.training.tiling import label_tiles

STORED = Path(__file__).parents[1] / "stored"
ODD_VALUES = [None, True, -1, 0, 1e308, 10**30, "", "text", [], [1], [[1, 2]], {}, {"a": 1}]


def use_model(content):
    model = load_model(content)
    json.dumps(model.summary(), allow_nan=False)
    assert card_text(model)
    assert np.isfinite(model.channels(model.detector.mean[None])).all()


def use_set(content):
    examples = load_training_set(content)
    examples.studies()
    label_tiles(examples.regions, Recipe())


KINDS = pytest.mark.parametrize(("name", "use"), [("esvm", use_model), ("esvmset", use_set)])


def members_of(name):
    with zipfile.ZipFile(STORED / f"version-1.{name}") as archive:
        return {member: archive.read(member) for member in archive.namelist()}


def packed(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for member, data in members.items():
            archive.writestr(member, data)
    return content.getvalue()


def scrambled(data, rng, within):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        data[rng.randrange(min(len(data), within))] = rng.randrange(256)
    return bytes(data[: rng.choice([len(data), rng.randrange(len(data))])])


def with_an_odd_value(header, rng):
    root = parent = json.loads(header)
    while True:
        key = rng.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        if not (isinstance(parent[key], dict | list) and parent[key] and rng.random() < 0.8):
            break
        parent = parent[key]
    parent[key] = rng.choice(ODD_VALUES)
    if rng.random() < 0.2:
        del parent[key]
    return json.dumps(root)


@KINDS
def test_fuzzed_files_work_or_are_refused(name, use):
    rng, members, refused = random.Random(0), members_of(name), 0
    for _ in range(200):
        member = rng.choice(list(members))
        for content in (
            scrambled(packed(members), rng, 10**9),
            packed(members | {member: scrambled(members[member], rng, 128)}),
            packed(members | {"header.json": with_an_odd_value(members["header.json"], rng)}),
        ):
            refused += 1
            with contextlib.suppress(EmphysemaSVMError):
                use(content)
                refused -= 1
    assert refused > 300


@KINDS
def test_a_newer_version_is_named_as_such(name, use):
    members = members_of(name)
    header = json.loads(members["header.json"]) | {"format_version": 99}
    with pytest.raises(EmphysemaSVMError, match="newer version"):
        use(packed(members | {"header.json": json.dumps(header)}))


@KINDS
def test_an_oversized_file_is_refused_from_its_directory(name, use):
    with zipfile.ZipFile(content := io.BytesIO(packed(members_of(name))), "a") as archive:
        archive.writestr("big.npy", b"")
        archive.getinfo("big.npy").file_size = 3 * 2**30
    with pytest.raises(EmphysemaSVMError, match="more than the limit"):
        use(content.getvalue())


def test_each_kind_of_file_is_told_from_the_other():
    with pytest.raises(EmphysemaSVMError, match=r"not an EmphysemaSVM model.*training set"):
        load_model(STORED / "version-1.esvmset")
