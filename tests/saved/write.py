"""Save a small model of each estimator in the current format: ``python -m tests.saved.write``.

Run it once after raising the format number. Files of earlier formats are never written again.
"""

import pickle
from pathlib import Path

from sklearn_segment import (
    FisherDiscriminant,
    HierarchicalClustering,
    LatentClassAnalysis,
    ThresholdClustering,
    TwoStepBIRCH,
    WardKMeansTwoStage,
)
from sklearn_segment._estimator.saving import FORMAT
from sklearn_segment.datasets import make_customers


def main():
    mixed, segments = make_customers(120, random_state=0)
    numeric = mixed.select_dtypes("number")
    models = {
        "ward_kmeans": (WardKMeansTwoStage(standardize=True), numeric),
        "twostep": (TwoStepBIRCH(max_subclusters=32), mixed),
        "twostep_spss": (TwoStepBIRCH(4, method="spss", max_subclusters=64), mixed),
        "latent_classes": (LatentClassAnalysis(covariance="tied", max_clusters=4), mixed),
        "threshold": (ThresholdClustering(metric="mahalanobis"), numeric),
        "hierarchical": (HierarchicalClustering("auto", linkage="average", metric="gower"), mixed),
        "fisher": (FisherDiscriminant(selection="stepwise"), numeric),
    }
    folder = Path(__file__).parent / f"format_{FORMAT}"
    folder.mkdir()
    for name, (model, X) in models.items():
        model.fit(X, segments)
        saved = {
            "model": model,
            "X": X[:12].to_dict("list"),
            "predict": model.predict(X[:12]).tolist(),
            "transform": model.transform(X[:12]).tolist(),
            "tables": list(model.summary()),
        }
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(saved, protocol=5))


if __name__ == "__main__":
    main()
