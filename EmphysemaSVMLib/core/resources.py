"""Where the bundled files lie."""

from pathlib import Path

_LIBRARY = Path(__file__).resolve().parents[1]

# Inside the library in a wheel; beside it in a checkout and in an installed Slicer extension.
RESOURCES = (_LIBRARY if (_LIBRARY / "Resources").is_dir() else _LIBRARY.parent) / "Resources"
