"""Market segmentation for scikit-learn."""

from sklearn_segment import datasets, distributed, export, inspection, metrics, plot
from sklearn_segment._version import __version__
from sklearn_segment.cluster import (
    HierarchicalClustering,
    LatentClassAnalysis,
    ThresholdClustering,
    TwoStepBIRCH,
    WardKMeansTwoStage,
)
from sklearn_segment.discriminant import FisherDiscriminant

__all__ = [
    "FisherDiscriminant",
    "HierarchicalClustering",
    "LatentClassAnalysis",
    "ThresholdClustering",
    "TwoStepBIRCH",
    "WardKMeansTwoStage",
    "__version__",
    "datasets",
    "distributed",
    "export",
    "inspection",
    "metrics",
    "plot",
]
