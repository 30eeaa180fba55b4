import os
import subprocess
import sys

import pytest

from Testing.real_data import ROOT

SCRIPT = "Testing/packaging/beyond_ascii.py"


@pytest.mark.slicer
def test_the_workflows_script_uses_a_temporary_folder_beyond_ascii(tmp_path):
    assert SCRIPT in (ROOT / ".github/workflows/slicer.yml").read_text()
    environment = os.environ | {"TMPDIR": str(tmp_path), "PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, SCRIPT], cwd=ROOT, env=environment, check=True)
    assert len([*tmp_path.glob("*/患者 é/out/scans/*/results.json")]) == 2
