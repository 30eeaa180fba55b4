"""Where the bundled files lie."""

from pathlib import Path

_LIBRARY = Path(__file__).resolve().parents[1]

# Resources lie inside the library in a wheel, and beside it in a checkout or a Slicer extension.
RESOURCES = (_LIBRARY if (_LIBRARY / "Resources").is_dir() else _LIBRARY.parent) / "Resources"
