import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from EmphysemaSVMLib import bundled_model, detect, write_results
from EmphysemaSVMLib.core.classes import KNOWN
from Testing.browser import chromium


@pytest.fixture(scope="module")
def page(detection, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_results(detection, folder)
    return folder / "report.html"


def test_the_page_holds_every_part_and_refers_to_nothing_outside(page, detection):
    html = page.read_text(encoding="utf-8")
    for part in ("Regions", "Subtypes", "Lung density", "apex to base", "Harmonising", "Methods"):
        assert part in html
    assert f"<td>{detection.results['regions']['right']['emphysema_percent']:.1f}</td>" in html
    assert detection.model.fingerprint in html
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)', html)} == {"data:"}


def test_a_browser_draws_the_overlay_and_the_curves(page, tmp_path):
    chromium(page, "--window-size=1000,3400", f"--screenshot={tmp_path / 'page.png'}")
    pixels = np.array(Image.open(tmp_path / "page.png").convert("RGB"), int)
    for colour in (KNOWN["centrilobular"].colour, (0, 114, 178)):
        assert (np.abs(pixels - colour).max(axis=2) < 30).sum() > 100


def test_it_prints_on_three_pages(page, tmp_path):
    chromium(page, f"--print-to-pdf={tmp_path / 'page.pdf'}")
    assert len(re.findall(rb"/Type\s*/Page\b", (tmp_path / "page.pdf").read_bytes())) == 3


def test_a_users_names_stay_text(phantom, tmp_path):
    model = bundled_model()
    model = replace(model, name="<b>mine</b> & co", classes=("normal", "<i>a", "b", "c"))
    write_results(detect(phantom.image[:, :, 17:18], model), tmp_path)
    dom = chromium(tmp_path / "report.html", "--dump-dom")
    assert "&lt;b&gt;mine&lt;/b&gt; &amp; co" in dom and "&lt;i&gt;a" in dom
    assert "<b>" not in dom and "<i>" not in dom
