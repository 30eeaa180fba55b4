"""Files in and out: DICOM, images, segments, archives, spreadsheets and safe writing."""

import locale
import sys

# SimpleITK hands paths to the C library as UTF-8, which on Windows reads them in a legacy code page
# unless told otherwise. Slicer's own program is built for UTF-8, but no Python is.
if sys.platform == "win32":
    locale.setlocale(locale.LC_CTYPE, ".UTF-8")
