"""Estimators that find segments."""

from sklearn_segment.cluster._hierarchical import HierarchicalClustering
from sklearn_segment.cluster._latent_class import LatentClassAnalysis
from sklearn_segment.cluster._threshold import ThresholdClustering
from sklearn_segment.cluster._twostep import TwoStepBIRCH
from sklearn_segment.cluster._ward_kmeans import WardKMeansTwoStage

__all__ = [
    "HierarchicalClustering",
    "LatentClassAnalysis",
    "ThresholdClustering",
    "TwoStepBIRCH",
    "WardKMeansTwoStage",
]
