"""Strict stand-ins for what desktop Slicer adds to slicer-core, over real Qt offscreen.

They offer only members found in the headers of Slicer 5.12 and CTK, and they refuse what PythonQt
refuses. `install` puts them in place; `user.user` scripts and records the dialogs.
"""

import functools
import os


@functools.cache
def install():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    from Testing.desktop.modules import register

    register()
