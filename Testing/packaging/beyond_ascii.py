"""Writes, reads and batches scans, with every folder and the temporary one named beyond ASCII."""

import os
import tempfile
from pathlib import Path

import SimpleITK as sitk

import EmphysemaSVMLib as esvm
import EmphysemaSVMLib.io  # This sets the code page on Windows, before SimpleITK is given a path.

home = Path(tempfile.mkdtemp()) / "\u60a3\u8005 \xe9"
(home / "scans").mkdir(parents=True)
os.environ.update(dict.fromkeys(("TMP", "TEMP", "TMPDIR"), str(home)))
tempfile.tempdir = None  # It has cached its first answer.
assert Path(tempfile.gettempdir()) == home

image = esvm.chest_phantom((12, 128, 160), (20, 2, 2)).image
sitk.WriteImage(image, home / "scans" / "a.nrrd")
# A compressed slice is decoded through the temporary folder.
one = image[:, :, 6:7]
one.SetMetaData("0008|0060", "CT")
one.SetMetaData("0018|0050", "2")
sitk.WriteImage(one, home / "scans" / "b.dcm", useCompression=True)
assert esvm.read_ct(home / "scans" / "b.dcm").GetSize() == one.GetSize()
batch = esvm.run_batch(home / "scans", home / "out")
assert batch.computed == 2, batch.failures
print(ascii(str(home)))
