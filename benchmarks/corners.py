"""Look for slow corners: every feature, on every shape of data and through every interface.

    python -m benchmarks.corners [shapes] [interfaces] [growth] [memory] [--only WORD]

Each line has our time, the peer's, and their ratio; below 1 the peer is faster. `benchmarks.speed`
checks the answers.
"""

import argparse
import warnings
from functools import partial
from tempfile import TemporaryDirectory

import betula_cluster
import fastcluster
import numpy as np
import pandas as pd
import polars as pl
from scipy.spatial.distance import cdist
from sklearn import metrics as their_metrics
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture

from benchmarks.shapes import SHAPES, blobs
from benchmarks.timing import duration, peak_megabytes, race
from sklearn_segment import (
    FisherDiscriminant,
    HierarchicalClustering,
    LatentClassAnalysis,
    ThresholdClustering,
    TwoStepBIRCH,
    WardKMeansTwoStage,
    export,
    inspection,
    metrics,
)

MILLION = 1_000_000
NARROW, WIDE = 3, 24
KMEANS = partial(KMeans, 8, random_state=0)
BETULA = partial(betula_cluster.Betula, 8, method="ward")
MIXTURE = partial(GaussianMixture, 8, covariance_type="diag", random_state=0)
LDA = partial(LinearDiscriminantAnalysis, "eigen", shrinkage=1e-6)


class Fastcluster:
    def __init__(self, linkage):
        self.linkage = linkage

    def fit(self, X, y):
        in_linear_memory = self.linkage in ("ward", "single", "centroid")
        build = fastcluster.linkage_vector if in_linear_memory else fastcluster.linkage
        return build(np.asarray(X, float), self.linkage)


class TreeThenKMeans(KMeans):
    """The peers' way to do both stages, where the tree is small enough for them."""

    def fit(self, X, y=None, sample_weight=None):
        if len(X) <= 20_000:
            Fastcluster("ward").fit(X, y)
        return super().fit(X, y, sample_weight)


def tree(linkage, most):
    peer = partial(Fastcluster, "average" if linkage == "divisive" else linkage)
    return partial(HierarchicalClustering, 8, linkage=linkage), peer, most


# ours, the peer, and the most rows
ESTIMATORS = {
    "two-stage": (
        partial(WardKMeansTwoStage, 8),
        partial(TreeThenKMeans, 8, random_state=0),
        MILLION,
    ),
    "TwoStep": (TwoStepBIRCH, BETULA, MILLION),
    "TwoStep spss": (partial(TwoStepBIRCH, method="spss"), BETULA, MILLION),
    "latent classes": (partial(LatentClassAnalysis, 8), MIXTURE, MILLION),
    "threshold": (ThresholdClustering, KMEANS, MILLION),
    "threshold optimizing": (partial(ThresholdClustering, method="optimizing"), KMEANS, MILLION),
    "discriminant": (FisherDiscriminant, LDA, MILLION),
    "ward": tree("ward", 20_000),
    "single": tree("single", 20_000),
    "centroid": tree("centroid", 20_000),
    "average": tree("average", 5000),
    "complete": tree("complete", 5000),
    "divisive": tree("divisive", 5000),
}


def grouped(X, y):
    groups = pd.DataFrame(X).groupby(y)
    return groups.mean(), groups.var()


def with_model(function):
    return lambda X, y: function(WardKMeansTwoStage(8), X)


def after_fit(function):
    """Give `function` a model of the first rows, which takes some milliseconds to fit."""
    return lambda X, y: function(WardKMeansTwoStage(8).fit(X[:300]), X)


def saved(write):
    with TemporaryDirectory() as folder:
        write(f"{folder}/book.xlsx")


def banner(X, y):
    saved(inspection.profile_segments(X, y).to_excel)


def migration(model, X):
    return inspection.segment_migration(model, model, X, X)


FUNCTIONS = {
    "distances": (lambda X, y: metrics.pairwise_distances(X), lambda X, y: cdist(X, X), 5000),
    "silhouette": (metrics.silhouette_score, their_metrics.silhouette_score, 20_000),
    "profile": (inspection.profile_segments, grouped, MILLION),
    "typing curve": (inspection.typing_curve, None, MILLION),
    "match": (lambda X, y: inspection.match_segments(y, y[::-1]), None, MILLION),
    "stability": (with_model(partial(inspection.segment_stability, n_resamples=3)), None, MILLION),
    "structure": (with_model(inspection.structure_test), None, MILLION),
    "report": (with_model(lambda *a: inspection.segmentation_report(*a).to_html()), None, MILLION),
    "SQL": (lambda X, y: export.to_sql(TwoStepBIRCH().fit(X)), None, MILLION),
    "SQL query": (after_fit(lambda m, X: export.to_sql_query(m, "t", dialect="duckdb")), None, 300),
    "workbook": (after_fit(lambda m, X: saved(partial(export.to_excel, m))), None, 300),
    "banner": (banner, grouped, MILLION),
    "rules": (inspection.segment_rules, None, MILLION),
    "comparison": (with_model(inspection.compare_solutions), None, MILLION),
    "migration": (after_fit(migration), None, MILLION),
    "new data": (after_fit(inspection.check_new_data), None, MILLION),
}

INTERFACES = {
    "array": np.asarray,
    "float32": lambda X: X.astype(np.float32),
    "Fortran": np.asfortranarray,
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "polars": pl.DataFrame,
}


def show(*labels, ours, peer=None):
    times = [seconds for seconds, _ in race(*filter(None, [ours, peer]), budget=0.1)]
    ratio = f"{times[1] / times[0]:.2f}" if peer else ""
    print(*labels, *map(duration, times), *[""] * (2 - len(times)), ratio, sep=";", flush=True)


def sizes(most):
    return sorted({min(n, most) for n in (300, 20_000, MILLION)})


def fitter(make):
    return lambda X, y: make().fit(X, y)


def everything():
    fits = {name: (fitter(a), fitter(b), most) for name, (a, b, most) in ESTIMATORS.items()}
    return fits | FUNCTIONS


def shapes(chosen):
    """Fit each estimator to each shape of data, narrow and wide."""
    for name in filter(chosen, ESTIMATORS):
        ours, peer, most = everything()[name]
        for n in sizes(most):
            for p in (NARROW, WIDE):
                for shape, make in SHAPES.items():
                    X, y = make(n, p, np.random.default_rng(5)), np.arange(n) % 4
                    show(name, shape, n, p, ours=partial(ours, X, y), peer=partial(peer, X, y))


def interfaces(chosen):
    """Call each method and function with each kind of table."""
    for name in filter(chosen, everything()):
        ours, peer, most = everything()[name]
        for n in sizes(most):
            array, y = blobs(n, 10, seed=5)
            for interface, convert in INTERFACES.items():
                X, labels = convert(array), (name, interface, n)
                if name in ESTIMATORS:
                    methods(labels, *ESTIMATORS[name][:2], X, y)
                else:
                    theirs = peer and partial(peer, array, y)
                    show(*labels, "call", ours=partial(ours, X, y), peer=theirs)


def methods(labels, make, make_peer, X, y):
    model, peer = make(), make_peer()
    plain = np.asarray(X) if make_peer is BETULA else X
    show(*labels, "fit", ours=partial(model.fit, X, y), peer=partial(peer.fit, plain, y))
    for method in ("predict", "transform"):
        theirs = getattr(peer, method, None)
        ours = partial(getattr(model, method), X)
        show(*labels, method, ours=ours, peer=theirs and partial(theirs, plain))
    if labels[1] == "array":
        show(*labels, "summary", ours=lambda: model.summary().to_html())
        weight = np.random.default_rng(0).lognormal(size=len(y))
        theirs = partial(peer.fit, X, y, weight) if isinstance(peer, KMeans) else None
        show(*labels, "weighted fit", ours=partial(model.fit, X, y, weight), peer=theirs)


def growth(chosen):
    """Show by how much time and memory grow with ten times the rows."""
    for name in filter(chosen, everything()):
        ours, _, most = everything()[name]
        calls = [partial(ours, *blobs(n, 10, seed=5)) for n in (most // 10, most)]
        (small, _), (large, _) = race(*calls, budget=0.3)
        few, many = map(peak_megabytes, calls)
        print(f"{name};{most:,} rows;time x {large / small:.1f};memory x {many / few:.1f}")


def memory(chosen):
    """Show the peak memory, beyond the input, of the jobs that promise a bound."""

    def stream(n_batches):
        model = TwoStepBIRCH()
        for seed in range(n_batches):
            noise = np.random.default_rng(seed).normal(size=(100_000, 10))
            model.partial_fit(noise + 6 * np.eye(10)[np.arange(100_000) % 5])
        assert model.n_clusters_ == 5

    narrow, wide = blobs(MILLION, 3)[0], blobs(200_000, 200)
    jobs = {
        "ward, 1M x 3 (23 MB)": lambda: HierarchicalClustering().fit(narrow),
        "discriminant, 200,000 x 200 (305 MB)": lambda: FisherDiscriminant().fit(*wide),
        "TwoStep partial_fit, 1M rows": partial(stream, 10),
        "TwoStep partial_fit, 10M rows": partial(stream, 100),
    }
    for name in filter(chosen, jobs):
        [(seconds, _)] = race(jobs[name], budget=0.1)
        print(f"{name};{duration(seconds)};{peak_megabytes(jobs[name]):.0f} MB", flush=True)


def main():
    parts = {part.__name__: part for part in (shapes, interfaces, growth, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--only", nargs="+", default=[""], help="features whose names hold these")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.parts:
        print(f"\n{parts[name].__doc__}")
        parts[name](lambda feature: any(word in feature for word in options.only))


if __name__ == "__main__":
    main()
