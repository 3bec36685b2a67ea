"""LibreOffice calculates workbooks that were filled in, and they are compared with `predict`."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import sklearn_segment as ss
from sklearn_segment._model.elimination import Room
from sklearn_segment.export import to_excel
from sklearn_segment.inspection import typing_curve
from tests.export.spreadsheets import MANY, ONE, fill, recalculate, results
from tests.segmentation.pipelines import customers, final_steps, fitted_pipeline

TRAINING, GROUPS = customers(600, 0)
TRAINING = TRAINING.drop(columns="id")
NEW = customers(500, 1)[0]
ROW = {"spend": 50.0, "visits": 2, "rating": 3, "balance": 9.5, "città": "Zürich", "member": True}
ROW |= {"tier": 1}
# Answers as people enter them, and the level or number that each stands for.
RESPELLED = [
    ("città", " zÜRICH\xa0", "Zürich"),
    ("città", "Zu\u0308rich", "Zürich"),
    ("member", "true ", True),
    ("member", 0, False),
    ("rating", " 5", 5),
    ("rating", "1.0", 1),
    ("spend", "123.5", 123.5),
    ("tier", True, 1),
    ("balance", "  ", np.nan),
]
REMARKED = [  # changes to the row, whether it gets a segment, and the message
    ({}, True, ""),
    ({"città": "Z*"}, False, "Not a valid answer: città (Z*)."),
    ({"città": "?"}, False, "Not a valid answer: città (?)."),
    ({"rating": 9}, False, "Not a valid answer: rating (9)."),
    ({"rating": 2.5}, False, "Not a valid answer: rating (2.5)."),
    ({"spend": "1-2"}, False, "Not a valid answer: spend (1-2)."),
    ({"spend": "5%"}, False, "Not a valid answer: spend (5%)."),
    ({"spend": "#N/A"}, False, "Not a valid answer: spend (an error)."),
    ({"visits": 40}, True, "Outside the usual range: visits (40)."),
    ({"balance": None}, True, "Skipped: balance."),
    (dict.fromkeys(list(ROW)[:5]), False, "Skipped: spend and 4 more. More answers are needed."),
    (dict.fromkeys(ROW), False, "No answers."),
]
AWKWARD = ["=1+1", "a*", "ab", "AB", "ab ", "~", "?", 'say "hi", ok', "01", "1-2", "n/a", "x" * 300]


def cases():
    """Return, by name, a model and the table to paste."""
    tool = typing_curve(TRAINING, GROUPS).classifier(7)
    rng, found = np.random.default_rng(0), {"typing tool": (tool, NEW.iloc[:, ::-1])}
    for seed in range(len(final_steps())):
        model, new, _ = fitted_pipeline(seed)
        found[f"pipeline {seed}"] = model, new[new["città"] != "unseen"][:40]
    ranked = pd.cut(TRAINING["spend"], [0, 30, 90, np.inf])
    mixed = TRAINING.assign(spend=ranked, member=TRAINING["member"].map({True: "x", False: None}))
    classes = ss.LatentClassAnalysis(4, n_init=2, categorical_features=["tier"]).fit(mixed)
    found["merged classes"] = classes.segmentation_.merge([0, 2]), mixed[:60]
    words = TRAINING.assign(member=TRAINING["member"].map({True: "Yes", False: "No"}))
    words = words.drop(columns="città").dropna()
    found["yes and no"] = ss.WardKMeansTwoStage(3, standardize=True).fit(words), words[:40]
    named = np.array(["=A1", "<b>", "-1"])[GROUPS]
    separate = ss.FisherDiscriminant(covariance="separate").fit(
        TRAINING.iloc[:, :4].fillna(3), named
    )
    found["text classes"] = separate, NEW[:40]
    answers = pd.DataFrame({"=q": AWKWARD, "Q*": AWKWARD[::-1], "q*": np.roll(AWKWARD, 3)})
    encoded = make_pipeline(OneHotEncoder(sparse_output=False), ss.WardKMeansTwoStage(len(AWKWARD)))
    found["awkward text"] = encoded.fit(answers), answers.iloc[:, ::-1]
    wide = pd.DataFrame(rng.normal(size=(40, 300))).add_prefix("x")
    found["long formulas"] = ss.WardKMeansTwoStage(3).fit(wide), wide[:6]
    found["deep formulas"] = ss.WardKMeansTwoStage(80).fit(NEW[["spend"]]), NEW[:20]
    return found


@pytest.fixture(scope="module")
def models():
    return cases()


@pytest.fixture(scope="module")
def books(models, tmp_path_factory):
    """Calculate all workbooks at once, as LibreOffice takes seconds to start."""
    folder, tool = tmp_path_factory.mktemp("workbooks"), models["typing tool"][0]

    def write(name, model, table=None, answers=None, n_rows=None, **options):
        to_excel(model, folder / f"{name}.xlsx", n_rows=n_rows or len(table))
        if table is not None or answers is not None:
            fill(folder / f"{name}.xlsx", table, answers, **options)

    for name, (model, table) in models.items():
        write(name, model, table)
    write("respelled", tool, pd.DataFrame([ROW | {at: given} for at, given, _ in RESPELLED]))
    remarked = pd.DataFrame([ROW | change for change, _, _ in REMARKED], dtype=object)
    write("remarked", tool, remarked.assign(id=range(len(remarked))).rename(columns=str.upper))
    write("one", tool, answers=ROW | {"rating": None}, n_rows=1)
    write("empty", tool, n_rows=2)
    write("too many", tool, NEW[:4], n_rows=3)
    write("absent", tool, NEW[:3].rename(columns={"tier": "level"}))
    write("twice", tool, NEW[:3].rename(columns={"id": "tier"}))
    write("too low", tool, NEW[:3].iloc[:, ::-1], lower_by=1, n_rows=4)
    logged = make_pipeline(FunctionTransformer(np.log), ss.WardKMeansTwoStage(2))
    write("logarithm", logged.fit(TRAINING[["spend"]]), pd.DataFrame({"spend": [0, 30]}))
    return recalculate(folder)


def assert_scored_as(segmentation, table, found):
    names = [name or "No segment" for name in segmentation.predict_names(table)]
    assert found["Segment"].tolist() == names
    if segmentation.labels.dtype.kind == "i":
        assert found["Code"].tolist() == segmentation.predict(table).tolist()
    if segmentation.formulas(Room()).probabilities:
        has_segment = (found["Segment"] != "No segment").to_numpy()
        shown = found[segmentation.names].to_numpy()
        expected = segmentation.predict_proba(table)[has_segment]
        np.testing.assert_allclose(shown[has_segment].astype(float), expected, atol=1e-8)
        assert (shown[~has_segment] == "").all()


def test_pasted_rows_get_the_labels_and_probabilities_of_predict(models, books):
    assert len(models["typing tool"][1]) == 500
    for name, (model, table) in models.items():
        segmentation, found = (
            ss.Segmentation.from_estimator(model),
            results(books[name], len(table)),
        )
        assert found["Segment"].nunique() > 1, name
        assert_scored_as(segmentation, table, found)


def test_no_cell_shows_an_error(books):
    for name, book in books.items():
        cells = (cell for sheet in book for row in sheet.iter_rows() for cell in row)
        errors = [cell.coordinate for cell in cells if cell.data_type == "e"]
        assert len(errors) == (name == "remarked"), name  # the one that was pasted


def test_case_spaces_and_numbers_as_text_change_nothing(models, books):
    meant = pd.DataFrame([ROW | {at: value} for at, _, value in RESPELLED])
    found = results(books["respelled"], len(meant))
    assert_scored_as(models["typing tool"][0].segmentation_, meant, found)


def test_messages_name_the_answer(books):
    found = results(books["remarked"], len(REMARKED))
    assert found["Message"].tolist() == [message for _, _, message in REMARKED]
    assert (found["Code"] >= 0).tolist() == [is_scored for _, is_scored, _ in REMARKED]
    assert books["remarked"][MANY]["A3"].value == "Rows: 12. Without a segment: 9."


def test_an_answer_that_a_step_refuses_is_not_valid(books):
    found = results(books["logarithm"], 2)
    assert found["Message"].tolist() == ["Not a valid answer: spend (0).", ""]
    assert found["Code"][0] == -1


def test_one_respondent(models, books):
    sheet, row = books["one"][ONE], pd.DataFrame([ROW | {"rating": np.nan}])
    segmentation = models["typing tool"][0].segmentation_
    assert sheet["A4"].value == segmentation.predict_names(row)[0]
    assert sheet["A5"].value == "Skipped: rating."
    checks = {row[0].value: row[3].value for row in sheet["A8:D14"] if row[3].value}
    assert checks == {"rating": "Skipped"}
    shown = [cell.value for (cell,) in sheet["G8:G10"]]
    np.testing.assert_allclose(shown, segmentation.predict_proba(row)[0], atol=1e-9)


def test_an_empty_workbook_shows_no_segment(books):
    assert not books["empty"][ONE]["A4"].value
    assert (results(books["empty"], 2) == "").all(axis=None)
    assert books["empty"][MANY]["A3"].value == "Rows: 0. There is room for 2."


def test_rows_beyond_the_prepared_ones_are_pointed_out(books):
    assert books["too many"][MANY]["A3"].value.startswith("Only the first 3 rows are scored.")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("absent", "no column is headed tier."),
        ("twice", "several columns are headed tier."),
        ("too low", "the headings are one row too low."),
    ],
)
def test_a_table_with_wrong_headings_gets_no_segments(books, name, reason):
    assert books[name][MANY]["A3"].value.startswith(f"Nothing is scored: {reason}")
    assert (results(books[name], 3) == "").all(axis=None)
