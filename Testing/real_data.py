"""Where the real CT data lies, for tests and benchmarks."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("EMPHYSEMA_SVM_DATA", ROOT.parent / "shared" / "data"))

CLEAN_SCANS = ["NSCLC-Radiogenomics_R01-001", "Lung-PET-CT-Dx_A0001_B", "Lung-PET-CT-Dx_A0001_L"]
EMPHYSEMA_SCANS = ["LIDC-IDRI_0006", "QIN-LUNG-CT_LUNG-01-0013", "QIN-LUNG-CT_LSC-0009"]
