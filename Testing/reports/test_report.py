import re
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

from EmphysemaSVMLib import bundled_model, detect, write_results
from EmphysemaSVMLib.core.classes import KNOWN
from EmphysemaSVMLib.reports.overlay import key_slices
from EmphysemaSVMLib.reports.report import report
from EmphysemaSVMLib.reports.sentences import grade_sentence
from Testing.browser import chromium


@pytest.fixture(scope="module")
def page(detection, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    write_results(detection, folder)
    return folder / "report.html"


def test_the_page_holds_every_part_and_refers_to_nothing_outside(page, detection):
    html = page.read_text(encoding="utf-8")
    for part in ("By lobe", "Subtypes", "Lung density", "apex to base", "Harmonising", "Methods"):
        assert part in html
    assert f"<td>{detection.results['regions']['right']['emphysema_percent']:.1f}</td>" in html
    assert detection.model.fingerprint in html
    assert {link[:5] for link in re.findall(r'(?:src|href)="([^"]*)', html)} == {"data:"}


def test_a_browser_draws_the_overlay_and_the_curves(page, tmp_path):
    unfolded = page.read_text(encoding="utf-8").replace("<details>", "<details open>")
    (page := tmp_path / "open.html").write_text(unfolded, encoding="utf-8")
    chromium(page, "--window-size=1000,6000", f"--screenshot={tmp_path / 'page.png'}")
    pixels = np.array(Image.open(tmp_path / "page.png").convert("RGB"), int)
    for colour in (KNOWN["centrilobular"].colour, (0, 114, 178)):
        assert (np.abs(pixels - colour).max(axis=2) < 30).sum() > 100


def printed_pages(page):
    chromium(page, f"--print-to-pdf={(pdf := page.with_suffix('.pdf'))}")
    return len(re.findall(rb"/Type\s*/Page\b", pdf.read_bytes()))


def test_a_severe_scan_prints_on_two_pages_with_the_answer_first(small_diseased, tmp_path):
    write_results(found := small_diseased.found, tmp_path)
    html = (page := tmp_path / "report.html").read_text(encoding="utf-8")
    first, second, folded = html.split("</section>")
    assert printed_pages(page) == 2 and grade_sentence(found.findings) in first
    assert (first.count("<tr>"), first.count("<figure>"), first.count("<img")) == (9, 3, 7)
    assert "Right upper and middle lobes" in second and "LAA-920 (%)" in second
    assert "third" not in first + second and "Right upper third" in folded and ">-0.0<" not in html


def test_the_joined_lobes_add_up_and_are_bounded_by_the_oblique_fissure(small_diseased):
    results = small_diseased.found.results
    joined, lobes = results["right_upper_and_middle"], results["lobes"]
    parts = lobes["right_upper"], lobes["right_middle"]
    assert joined["volume_ml"] == pytest.approx(sum(own["volume_ml"] for own in parts), abs=0.01)
    assert joined["laa950_percent"] < joined["laa920_percent"] < joined["laa910_percent"]
    apart = joined["laa920_percent"] - lobes["right_lower"]["laa920_percent"]
    assert joined["laa920_difference"] == pytest.approx(apart, abs=0.002)
    assert joined["boundary_visible_percent"] == lobes["right_lower"]["boundary_visible_percent"]


def test_a_bullas_slice_is_a_key_image_and_counts_from_the_head(detection):
    (bulla, *_), count = detection.findings.bullae, len(detection.scan.hu)
    index = round(detection.scan.grid.voxel_at(bulla.centre_lps_mm)[0])
    assert bulla.slice == count - index and index in key_slices(detection)


def test_a_scan_with_nothing_marked_has_no_tables_of_zeros(detection):
    html = report(detection.corrected(sitk.Minimum(detection.labels, 1)))
    assert "Subtypes by region" not in html and "Holes, by diameter" not in html


def test_a_users_names_stay_text(phantom, tmp_path):
    model = bundled_model()
    model = replace(model, name="<b>mine</b> & co", classes=("normal", "<i>a", "b", "c"))
    write_results(detect(phantom.image[:, :, 17:18], model), tmp_path)
    dom = chromium(tmp_path / "report.html", "--dump-dom")
    assert "&lt;b&gt;mine&lt;/b&gt; &amp; co" in dom and "&lt;i&gt;a" in dom
    assert "<b>" not in dom and "<i>" not in dom
