"""Headless Chromium, for pages on disk."""

import os
import shutil
import subprocess
import tempfile

import pytest

_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-pdf-header-footer"
)


def chromium(page, *options):
    """Opens `page` and returns what the browser printed."""
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [program, *_FLAGS.split(), *as_root, f"--user-data-dir={profile}", *options]
        return subprocess.run(
            [*command, page.as_uri()], capture_output=True, text=True, check=True, timeout=120
        ).stdout
