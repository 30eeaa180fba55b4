"""The self-test must not pass for the wrong reason. test_layouts.py runs it in full."""

import sys
from unittest import SkipTest, TestCase

import pytest
import slicer.util

from EmphysemaSVMLib.scene.logic import EmphysemaSVMLogic
from EmphysemaSVMLib.scene.self_test import check_detection, check_retraining


def test_retraining_is_skipped_with_a_reason_without_scikit_learn(scene, monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(SkipTest, match="needs scikit-learn"):
        check_retraining(TestCase(), EmphysemaSVMLogic())


def test_a_detector_that_finds_nothing_fails(scene):
    class Blind(EmphysemaSVMLogic):
        def detect(self, volumeNode):
            outputs = super().detect(volumeNode)
            labels = slicer.util.arrayFromVolume(outputs.labelmapNode)
            labels[labels > 1] = 1
            return outputs

    with pytest.raises(AssertionError, match="emphysema was not found"):
        check_detection(TestCase(), Blind())
