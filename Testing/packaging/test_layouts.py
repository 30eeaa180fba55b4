"""The extension as CMake installs it, and as a checkout."""

import ast
import json
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from PIL import Image

from Testing.real_data import ROOT

MODULES = "lib/Slicer-5.12/qt-scripted-modules"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    # Qt and VTK print an exception raised in a callback, and carry on.
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout, done.stderr


def tool(name):
    return shutil.which(name, path=sysconfig.get_path("scripts")) or name


def files(folder):
    paths = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix() for path in paths if path.is_file()}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("layouts").resolve() / "a checkout"
    for name in ("EmphysemaSVM", "EmphysemaSVMLib", "Resources"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns(".*"))
    for name in ("LICENSE", "README.md"):
        shutil.copy(ROOT / name, copy)
    # Slicer's own package needs a compiler; the stand-in does not.
    project = (ROOT / "CMakeLists.txt").read_text()
    (copy / "CMakeLists.txt").write_text(re.sub(r"(?m)^(project\(\w+)", r"\1 NONE", project))
    (copy / "Resources" / "added later.unknown").touch()
    return copy


@pytest.fixture(scope="module")
def build(checkout):
    folder = checkout.with_name("build")
    stand_in = Path(__file__).with_name("Slicer")
    run(tool("cmake"), "-S", checkout, "-B", folder, f"-DSlicer_DIR={stand_in}")
    return folder


@pytest.fixture(scope="module")
def installed(build):
    prefix = build.with_name("installed")
    run(tool("cmake"), "--install", build, "--prefix", prefix)
    return prefix / MODULES


def start_slicer(module_folder, home, *tests):
    command = sys.executable, "-m", "Testing.packaging.start_slicer", module_folder, *tests
    output, errors = run(*command, cwd=ROOT)
    seen = json.loads(output.splitlines()[-1])
    assert seen["passed"] == len(tests), errors
    (thumbnail,) = seen["thumbnails"]
    for path in map(Path, [*seen["files"], thumbnail]):
        assert path.is_file() and path.is_relative_to(home)
    assert seen["has_icon"] and seen["has_terminology"]
    assert seen["logic_name"] == "EmphysemaSVM"


@pytest.mark.slicer
def test_a_checkout_starts_light_opens_the_panel_and_detects(checkout):
    start_slicer(checkout / "EmphysemaSVM", checkout, "test_detection")


@pytest.mark.slicer
def test_the_installed_extension_starts_light_and_passes_its_self_test(installed):
    start_slicer(installed, installed, "test_detection", "test_retraining")


def test_the_library_and_the_resources_are_installed_and_nothing_else(checkout, installed):
    library = {f"EmphysemaSVMLib/{name}" for name in files(checkout / "EmphysemaSVMLib")}
    resources = {f"Resources/{name}" for name in files(checkout / "Resources")}
    assert not [name for name in resources if name.endswith(".py")]
    library.remove("EmphysemaSVMLib/py.typed")
    assert files(installed) == {"EmphysemaSVM.py"} | library | resources


def test_ctest_runs_the_self_test_without_a_window(build):
    (test,) = json.loads(run(tool("ctest"), "--show-only=json-v1", cwd=build)[0])["tests"]
    assert test["name"] == "py_EmphysemaSVM" and "--no-main-window" in test["command"]


def test_drag_and_drop_can_recognise_the_module():
    """The Extension Wizard parses the file, in the system's encoding, without running it."""
    (path,) = (ROOT / "EmphysemaSVM").glob("*.py")  # Slicer would run any other as a module too
    source = path.read_text(encoding="ascii")
    classes = {n.name: n for n in ast.parse(source).body if isinstance(n, ast.ClassDef)}
    assert [base.id for base in classes[path.stem].bases] == ["ScriptedLoadableModule"]
    assert not source.startswith("#!")


def test_the_catalogue_entry_agrees_with_the_metadata():
    entry = json.loads((ROOT / "EmphysemaSVM.json").read_text())
    fields = dict(
        re.findall(r'set\(EXTENSION_(\w+) "(.*)"\)', (ROOT / "CMakeLists.txt").read_text())
    )
    module = (ROOT / "EmphysemaSVM" / "EmphysemaSVM.py").read_text()
    assert entry["scm_url"].removesuffix(".git") == fields["HOMEPAGE"]
    assert f'"{entry["category"]}"' in module
    with Image.open(ROOT / "Resources" / "Icons" / "EmphysemaSVM.png") as icon:
        assert (icon.format, icon.size) == ("PNG", (128, 128))


def test_the_patches_licence_ships_under_its_preface(installed):
    terms = (installed / "Resources" / "Models" / "LICENSE-patches.txt").read_text()
    assert terms.startswith("All or portions of this licensed product") and "PART B." in terms
