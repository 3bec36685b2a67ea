"""Segments that a business can use: a floor on their size, searches, monthly refits and checks.

python -m benchmarks.business [floor] [strays] [search] [months] [halves] [times]
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks import corpus, planted
from benchmarks.shapes import coded
from benchmarks.timing import duration, race
from sklearn_segment import (
    HierarchicalClustering,
    LatentClassAnalysis,
    TwoStepBIRCH,
    WardKMeansTwoStage,
    inspection,
)
from sklearn_segment.datasets import make_customers

FOLDS = KFold(3, shuffle=True, random_state=0)


def _misfit(model, X):
    """Return the sum of squares, or minus the log-likelihood a row."""
    if hasattr(model, "inertia_"):
        return model.inertia_
    if isinstance(model, HierarchicalClustering):
        return np.sum(model.transform(X)[np.arange(len(X)), model.labels_] ** 2)
    return -np.logaddexp.reduce(-model.transform(X), axis=1).mean()


def floor():
    """Ask every survey for 4 to 8 segments of 5%, and compare with the fit that has no floor."""
    for template in (
        WardKMeansTwoStage(standardize=True),
        TwoStepBIRCH(),
        LatentClassAnalysis(n_init=5),
        HierarchicalClustering(standardize=True),
    ):
        is_geometric, costs, failed, n_fits = hasattr(template, "standardize"), [], [], 0
        for name, table in corpus.surveys().items():
            X = coded(table) if is_geometric else table
            for k in range(4, 9):
                n_fits += 1
                try:
                    model = clone(template).set_params(n_clusters=k, min_cluster_size=0.05).fit(X)
                except ValueError:
                    failed.append(f"{name} {k}")
                    continue
                if model.n_clusters_ != k or model.cluster_sizes_.min() < 0.05 * len(X) - 1e-6:
                    failed.append(f"{name} {k} (wrong)")
                elif model.cluster_sizes_.min() < 0.06 * len(X):
                    ours, free = (
                        _misfit(model, X),
                        _misfit(clone(template).set_params(n_clusters=k).fit(X), X),
                    )
                    costs.append(ours / free if is_geometric else ours - free)
        spread = np.percentile(costs, [50, 100]).round(3) if costs else ""
        print(
            type(template).__name__,
            f"{n_fits - len(failed)} of {n_fits}",
            failed,
            f"cost in {len(costs)} fits near the floor, median and most:",
            spread,
        )


def strays():
    """Count the planted segments by each linkage, with and without a floor."""
    problems = [each for family in planted.NUMERIC for each in planted.problems(family, 9001, 6)]
    for linkage in ("average", "complete", "centroid", "single"):
        models = [
            HierarchicalClustering("auto", linkage=linkage, standardize=True, min_cluster_size=size)
            for size in (None, 0.03)
        ]

        def is_right(model, X, y):
            try:
                return model.fit(X).n_clusters_ == y.max() + 1
            except ValueError:
                return False

        print(
            linkage, [f"{np.mean([is_right(m, *each) for each in problems]):.0%}" for m in models]
        )


def search():
    """Offer a search the logarithm of the RFM table, and let it count planted segments."""
    pipeline = Pipeline([("bend", None), ("model", WardKMeansTwoStage(standardize=True))])
    grid = {"bend": [None, FunctionTransformer(np.log1p)], "model__n_clusters": range(2, 9)}
    found = GridSearchCV(pipeline, grid, cv=FOLDS).fit(corpus.rfm())
    print(found.best_params_, found.best_estimator_[-1].cluster_sizes_)
    counter = GridSearchCV(
        WardKMeansTwoStage(standardize=True, n_init=1), {"n_clusters": range(2, 9)}, cv=FOLDS
    )
    problems = [each for family in planted.NUMERIC for each in planted.problems(family, 9001, 4)]
    right = [counter.fit(X).best_params_["n_clusters"] == y.max() + 1 for X, y in problems]
    print(f"planted counts found: {np.mean(right):.0%}")


def months():
    """Print the percentage of customers that each monthly refit alone moves."""
    dates = sorted(pd.read_csv(corpus.DATA / "retail_rfm_by_month.csv.gz")["as_of"].unique())
    raw = [corpus.rfm(date).to_numpy() for date in dates]
    logs = list(map(np.log1p, raw))
    for k in (4, 5):
        for model, tables in [
            (KMeans(k, n_init=10, random_state=0), logs),
            (WardKMeansTwoStage(k), logs),
            (TwoStepBIRCH(k), raw),
            (LatentClassAnalysis(k), logs),
        ]:
            old, moved = model.fit(tables[0]), []
            for X in tables[1:]:
                start = getattr(old, "segmentation_", old.cluster_centers_)
                new = (
                    clone(old)
                    .set_params(init=start, **{"n_init": 1} if isinstance(old, KMeans) else {})
                    .fit(X)
                )
                moved.append(100 * np.mean(new.labels_ != old.predict(X)))
                old = new
            print(k, type(model).__name__, np.round(moved, 1), f"mean {np.mean(moved):.1f}")


def halves():
    """Check one random half of a table against a model of the other."""
    rng = np.random.default_rng(9001)
    for name, table in corpus.surveys().items():
        X, passed = coded(table), []
        for _ in range(20):
            is_old = rng.random(len(X)) < 0.5
            model = WardKMeansTwoStage(4, standardize=True, n_init=1, max_samples=500).fit(
                X[is_old]
            )
            passed.append(inspection.check_new_data(model, X[~is_old]).ok)
        print(name, f"{np.mean(passed):.0%}")


def times():
    """Time each function on three sizes, and the comparison of solutions against k-means."""

    def seconds(call):
        start = time.perf_counter()
        call()
        return duration(time.perf_counter() - start)

    for n_rows in (300, 20_000, 1_000_000):
        table, labels = make_customers(n_rows, random_state=0)
        X = table.iloc[:, :7]
        model = WardKMeansTwoStage(4, standardize=True).fit(X)
        calls = {
            "min_cluster_size": lambda X=X: WardKMeansTwoStage(
                4, standardize=True, min_cluster_size=0.22
            ).fit(X),
            "init": lambda X=X, m=model: WardKMeansTwoStage(
                standardize=True, init=m.segmentation_
            ).fit(X),
            "compare_solutions": lambda X=X, m=model: inspection.compare_solutions(m, X),
            "profile_segments": lambda T=table, y=labels: inspection.profile_segments(T, y),
            "typing_curve": lambda X=X, y=labels: inspection.typing_curve(X, y),
            "segment_rules": lambda T=table, y=labels: inspection.segment_rules(T, y),
            "segment_migration": lambda X=X, m=model: inspection.segment_migration(m, m, X, X),
            "check_new_data": lambda X=X, m=model: inspection.check_new_data(m, X),
        }
        print(n_rows, {name: seconds(call) for name, call in calls.items()})
    bfi, rng = np.asarray(coded(corpus.surveys()["bfi"])), np.random.default_rng(0)

    def sweep():
        for k in range(3, 9):
            for rows in [slice(None), *rng.integers(len(bfi), size=(20, len(bfi)))]:
                KMeans(k, n_init=10).fit(bfi[rows])

    models = WardKMeansTwoStage(), TwoStepBIRCH()
    calls = (partial(inspection.compare_solutions, model, bfi) for model in models)
    for name, (best, _) in zip(["KMeans", *models], race(sweep, *calls, budget=10), strict=True):
        print("bfi:", name, duration(best))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (floor, strays, search, months, halves, times):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
