"""The estimators, in the settings that the promises shared by all of them are tested on."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier

from sklearn_segment import (
    FisherDiscriminant,
    HierarchicalClustering,
    LatentClassAnalysis,
    ThresholdClustering,
    TwoStepBIRCH,
    WardKMeansTwoStage,
)

DEFAULTS = [
    WardKMeansTwoStage(),
    TwoStepBIRCH(),
    LatentClassAnalysis(max_clusters=3, n_init=4),
    ThresholdClustering(),
    HierarchicalClustering(3),
    FisherDiscriminant(),
]
VARIANTS = [
    WardKMeansTwoStage(3, standardize=True),
    WardKMeansTwoStage(3, max_samples=64),
    ThresholdClustering(method="optimizing", n_clusters=3),
    HierarchicalClustering(3, linkage="average"),
    FisherDiscriminant(selection="stepwise"),
]


def over(estimators):
    return pytest.mark.parametrize("estimator", estimators, ids=lambda e: " ".join(repr(e).split()))


every_default = over(DEFAULTS)
every_estimator = over(DEFAULTS + VARIANTS)
every_clusterer = over([e for e in DEFAULTS + VARIANTS if not is_classifier(e)])


def outcome(estimator, X, y, **options):
    """Fit a clone, and return its label for each row."""
    model = clone(estimator).fit(X, y, **options)
    return model.predict(X) if is_classifier(model) else np.asarray(model.labels_)
