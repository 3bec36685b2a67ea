"""Whether the default segments of real surveys and customer tables are usable, and stay put.

python -m benchmarks.steadiness [twostep] [two_stage]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks import corpus
from benchmarks.shapes import coded
from sklearn_segment import TwoStepBIRCH, WardKMeansTwoStage

REPEATS = 8


def moved(first, second):
    """Return the share of rows that change segment, once the segments are matched."""
    shared = pd.crosstab(first, second).to_numpy()
    return 1 - shared[linear_sum_assignment(shared, maximize=True)].sum() / len(first)


def twostep(name, X, n_clusters="auto"):
    warnings.simplefilter("ignore", UserWarning)  # the dropped row may hold a rare level
    model = TwoStepBIRCH(n_clusters).fit(X)
    dropped = np.random.default_rng(0).choice(len(X), REPEATS, replace=False)
    fewer = [TwoStepBIRCH(n_clusters).fit(X.drop(X.index[row])).predict(X) for row in dropped]
    reseeded = TwoStepBIRCH(n_clusters, random_state=1).fit_predict(X)
    streamed = TwoStepBIRCH(n_clusters)
    for batch in np.array_split(np.arange(len(X)), 3):
        streamed.partial_fit(X.iloc[batch])
    continued = TwoStepBIRCH(n_clusters).fit(X.iloc[::2]).partial_fit(X.iloc[1::2])
    return {
        "table": name,
        "segments": model.n_clusters_,
        "natural": float(model.is_natural_),
        "smallest": model.cluster_sizes_.min() / len(X),
        "moved by a row": np.mean([moved(model.labels_, labels) for labels in fewer]),
        "moved by a seed": moved(model.labels_, reseeded),
        "ARI of 3 batches": adjusted_rand_score(model.labels_, streamed.predict(X)),
        "ARI of fit, then a batch": adjusted_rand_score(model.labels_, continued.predict(X)),
    }


def two_stage(name, X):
    """Return by how many percent the inertia exceeds that of KMeans, for 3 to 8 clusters."""
    Z = coded(X)
    ours = [WardKMeansTwoStage(k).fit(Z).inertia_ for k in range(3, 9)]
    peer = [KMeans(k, n_init=10, random_state=0).fit(Z).inertia_ for k in range(3, 9)]
    return {"table": name, **dict(enumerate(100 * (np.divide(ours, peer) - 1), start=3))}


def main(names):
    for part in (twostep, two_stage):
        if not names or part.__name__ in names:
            rows = Parallel(-1)(delayed(part)(*item) for item in corpus.surveys().items())
            table = pd.DataFrame(rows).set_index("table")
            table = pd.concat([table, table.agg(["mean", "max"])])
            print(f"\n{part.__name__}\n{table.round(3).to_string()}")


if __name__ == "__main__":
    main(sys.argv[1:])
