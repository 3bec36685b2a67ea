"""How often each method finds the right segments when it chooses their number itself.

python -m benchmarks.quality [--seeds 9001 9002] [--methods TwoStepBIRCH ...] [--detail]
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from benchmarks import corpus, overlapping, planted, real
from benchmarks.shapes import coded
from sklearn_segment import ThresholdClustering, TwoStepBIRCH, WardKMeansTwoStage
from sklearn_segment.metrics import silhouette_score

# For each suite: its generator and families, and the problems of each family for each seed.
GENERATED = {
    "survey": (overlapping, overlapping.SURVEY, 5),
    "obvious": (overlapping, overlapping.OBVIOUS, 5),
    "planted": (planted, planted.NUMERIC + planted.MIXED, 10),
    "unsegmented": (planted, planted.UNSEGMENTED, 10),
}
SUITES = ["labelled", "further", "shapes", *GENERATED]


def fitted(model, X):
    return model.fit(X).labels_, getattr(model, "is_natural_", np.nan)


def kmeans_by_silhouette(frame, most):
    X = coded(frame)
    fits = (KMeans(k, random_state=0).fit_predict(X) for k in range(2, most + 1))
    return max(fits, key=lambda labels: silhouette_score(X, labels)), np.nan


def mixture_by_bic(frame, most):
    X = coded(frame)
    fits = (GaussianMixture(k, random_state=0).fit(X) for k in range(1, most + 1))
    return min(fits, key=lambda model: model.bic(X)).predict(X), np.nan


def twostep(**options):
    return lambda frame, most: fitted(TwoStepBIRCH(max_clusters=most, **options), frame)


def two_stage(**options):
    return lambda frame, most: fitted(
        WardKMeansTwoStage(max_clusters=most, **options), coded(frame)
    )


METHODS = {
    "TwoStepBIRCH": twostep(),
    "TwoStepBIRCH, spss": twostep(method="spss"),
    "WardKMeansTwoStage": two_stage(),
    "WardKMeansTwoStage, agglomeration": two_stage(criterion="agglomeration"),
    "WardKMeansTwoStage, calinski_harabasz": two_stage(criterion="calinski_harabasz"),
    "ThresholdClustering": lambda frame, most: fitted(ThresholdClustering(), coded(frame)),
    "KMeans, best silhouette": kmeans_by_silhouette,
    "GaussianMixture, BIC": mixture_by_bic,
}


def problems(suite, seeds):
    """Return the name, table and classes of each problem of a suite."""
    if suite in GENERATED:
        generator, families, count = GENERATED[suite]
        return [
            (family, *problem)
            for seed in seeds
            for family in families
            for problem in generator.problems(family, seed, count)
        ]
    sets = real.further_sets() if suite == "further" else corpus.with_classes(suite)
    return [(name, *problem) for name, problem in sets.items()]


def judge(method, suite, name, frame, truth):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            labels, is_natural = METHODS[method](frame, 25 if suite == "shapes" else 15)
        except ValueError:  # SPSS's method refuses a table with no complete row
            if "spss" not in method:
                raise
            labels, is_natural = np.zeros(len(truth), int), False
    return {
        "method": method,
        "suite": suite,
        "name": name,
        "k": labels.max() + 1,
        "right k": labels.max() + 1 == len(set(truth)),
        "ARI": adjusted_rand_score(truth, labels),
        "natural": float(is_natural),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="*", default=[9001, 9002])
    parser.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    parser.add_argument("--suites", nargs="+", default=SUITES, choices=SUITES)
    parser.add_argument("--detail", action="store_true", help="print each family and table")
    options = parser.parse_args()
    jobs = (
        delayed(judge)(method, suite, *problem)
        for suite in options.suites
        for problem in problems(suite, options.seeds)
        for method in options.methods
    )
    results = pd.DataFrame(Parallel(-1)(jobs))
    for score in ("ARI", "right k", "natural"):
        table = results.pivot_table(score, "method", "suite", sort=False)
        print(f"\n{score}\n{table.round(3).to_string()}")
    if options.detail:
        scores = ["ARI", "right k", "k", "natural"]
        print(results.pivot_table(scores, ["suite", "name"], "method").round(2).to_string())


if __name__ == "__main__":
    main()
