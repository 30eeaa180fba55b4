import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from EmphysemaSVMLib.svm.classifier import vote
from EmphysemaSVMLib.svm.fitting import Samples, TrainingPart
from EmphysemaSVMLib.svm.kernels import Kernel

EQUIVALENT = [
    (Kernel("linear"), {"kernel": "linear"}),
    (Kernel("rbf", sigma=2), {"kernel": "rbf", "gamma": 1 / 8}),
    (Kernel("polynomial", gamma=0.3, delta=2), {"kernel": "poly", "gamma": 0.3, "coef0": 2}),
]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(("kernel", "theirs"), EQUIVALENT)
def test_prediction_equals_scikit_learns(kernel, theirs, n_classes):
    x, y = make_blobs(240, 5, centers=n_classes, cluster_std=7, random_state=0)
    samples = Samples(lambda rows: x, y, n_classes, np.ones(len(y)))
    calibration = np.zeros((n_classes * (n_classes - 1) // 2 + 1, n_classes))
    ours = TrainingPart(samples, np.ones(len(y), bool)).classifier(kernel, 2.0, calibration)
    svm = SVC(C=2, decision_function_shape="ovo", **theirs).fit(scale(x), y)
    # With more than two classes scikit-learn's decisions favour the first of each pair.
    expected = svm.decision_function(scale(x)).reshape(len(x), -1) * (1 if n_classes == 2 else -1)
    assert ours.decisions(x) == pytest.approx(expected, abs=0.01)  # the solver's tolerance
    assert np.array_equal(vote(ours.decisions(x), n_classes), svm.predict(scale(x)))


@pytest.mark.parametrize(("kernel", "theirs"), EQUIVALENT)
def test_the_same_support_vectors_give_the_same_decisions(kernel, theirs):
    x, y = make_blobs(200, 5, centers=2, cluster_std=7, random_state=1)
    x = scale(x)
    svm = SVC(**theirs).fit(x, y)
    ours = kernel(x, svm.support_vectors_) @ svm.dual_coef_[0] + svm.intercept_
    assert ours == pytest.approx(svm.decision_function(x), abs=1e-9)
