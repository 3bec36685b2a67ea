"""Whether the verdict on real tables is the same under every seed, and its cost on large ones.

python -m benchmarks.reports [table ... | large]
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks import corpus
from benchmarks.shapes import blobs, coded
from sklearn_segment import LatentClassAnalysis, TwoStepBIRCH, WardKMeansTwoStage
from sklearn_segment.inspection import segmentation_report

TABLES = ["bfi", "vacmot", "mcdonalds", "marketing_campaign", "rfm"]
ESTIMATORS = [TwoStepBIRCH, WardKMeansTwoStage, LatentClassAnalysis]
SEEDS = range(10)
MILLION = 1_000_000


def verdicts(name, X, kind):
    warnings.simplefilter("ignore", UserWarning)  # the tables are taken unscaled, as they come
    try:
        model = kind().fit(X)
    except ValueError:  # the two-stage method takes no categories
        model = kind().fit(X := coded(X))
    start, plain = time.process_time(), {"comparison": False, "rules": False, "typing": False}
    reports = [segmentation_report(model, X, random_state=seed, **plain) for seed in SEEDS]
    matches = [report.structure.agreement for report in reports]
    return {
        "table": name,
        "estimator": kind.__name__,
        "segments": model.n_clusters_,
        "is_natural_": model.is_natural_,
        "verdicts": " / ".join(sorted({report.structure.verdict for report in reports})),
        "wordings": len({report.findings[1] for report in reports}),
        "lists of shaky segments": len({report.findings[2] for report in reports}),
        "match": f"{min(matches):.2f}-{max(matches):.2f}",
        "refits": np.mean([report.stability.bootstrap.size for report in reports]),
        "seconds": (time.process_time() - start) / len(SEEDS),
    }


def large():
    """Give the time of a report on a million rows, in fits of its model."""
    warnings.simplefilter("ignore", UserWarning)
    rng = np.random.default_rng(0)

    def grown(table):
        table = table.select_dtypes("number").dropna()
        rows = table.iloc[rng.integers(len(table), size=MILLION)].reset_index(drop=True)
        return rows * rng.lognormal(0, 0.03, rows.shape)

    tables = {
        "rfm": np.log1p(grown(corpus.rfm())),
        "overlapping": blobs(MILLION, 10, 5, 0.6)[0],
        "cloud": rng.normal(size=(MILLION, 5)) * [1.5, 1.3, 1, 1, 1],
        "marketing_campaign": grown(corpus.surveys()["marketing_campaign"]).iloc[:, :10],
    }
    print("Table;Estimator;Segments;Fit;Report;Fits;Refits;Match")
    for name, X in tables.items():
        for model in (
            TwoStepBIRCH(),
            *(WardKMeansTwoStage(k, standardize=True) for k in ("auto", 5)),
        ):
            start = time.perf_counter()
            model.fit(X)
            fit = time.perf_counter() - start
            (report := segmentation_report(model, X)).to_html()
            own = time.perf_counter() - start - fit
            figures = np.round(
                [fit, own, own / fit, report.stability.bootstrap.size, report.match], 2
            )
            print(name, type(model).__name__, model.n_clusters_, *figures, sep=";", flush=True)


def main(names):
    if names == ["large"]:
        return large()
    tables = corpus.surveys()
    jobs = [(name, tables[name], kind) for name in names or TABLES for kind in ESTIMATORS]
    rows = Parallel(-1)(delayed(verdicts)(*job) for job in jobs)
    print(pd.DataFrame(rows).round(1).to_string(index=False))


if __name__ == "__main__":
    main(sys.argv[1:])
