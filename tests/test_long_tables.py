"""A table with an id column gives what its sequences give one by one."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import chmm

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pytest.importorskip("pyarrow")

EMISSIONS = chmm.Gaussian([[0, 1], [2, 3]], np.ones((2, 2)))
MODEL = chmm.HMM([0.6, 0.4], [[0.9, 0.1], [0.2, 0.8]], EMISSIONS, None, ["low", "high"], ["a", "b"])
RNG = np.random.default_rng(0)
X, PATH = MODEL.sample(300, RNG)
WHO = RNG.choice(["kim", "ann", "lee"], len(X))
IDS = list(dict.fromkeys(WHO.tolist()))
TIME = RNG.permutation(len(X))
COLUMNS = {"b": X[:, 1], "who": WHO, "a": X[:, 0], "time": TIME, "truth": PATH}
TABLE = pd.DataFrame(COLUMNS, RNG.integers(0, 50, len(X)))  # with repeated labels
TABLES = [
    TABLE,
    TABLE.astype({"who": pd.CategoricalDtype(["zed", "lee", "kim", "ann"])}),
    TABLE.convert_dtypes(dtype_backend="pyarrow"),
    TABLE.set_index("who"),
    pl.DataFrame(COLUMNS),
    pl.DataFrame(COLUMNS).cast({"who": pl.Categorical}),
]


@pytest.mark.parametrize("order", [None, "time"])
@pytest.mark.parametrize("table", TABLES)
def test_results_go_back_to_their_rows(table, order):
    x = chmm.Sequences.from_table(table, "who", order=order)
    found, paths = MODEL.posteriors(x), MODEL.viterbi(x)
    assert x.ids == found.ids == IDS
    for number, who in enumerate(IDS):
        rows = np.flatnonzero(who == WHO)
        rows = rows[np.argsort(TIME[rows])] if order else rows
        expected, best = MODEL.posteriors(X[rows]), MODEL.viterbi(X[rows])
        assert_allclose(found.to_table().to_numpy()[rows], expected, atol=1e-12)
        assert_allclose(found[number].to_numpy(), expected, atol=1e-12)
        assert_allclose(MODEL.posteriors(x[number]).to_numpy(), expected, atol=1e-12)
        assert_array_equal(paths.states.to_table().to_numpy()[rows] == "high", best.states)
        key = who if isinstance(table, pd.DataFrame) else number
        assert paths.log_prob[key] == pytest.approx(best.log_prob, rel=1e-12)
    if isinstance(table, pd.DataFrame):
        assert found.to_table().index.equals(table.index)

    some = pickle.loads(pickle.dumps(x[[2, 0]]))
    assert some.ids == [IDS[2], IDS[0]]
    expected = found.to_table().to_numpy()[IDS[1] != WHO]
    assert_allclose(MODEL.posteriors(some).to_table().to_numpy(), expected, atol=1e-12)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_many_ids_in_several_columns(kind):
    first, second = np.random.default_rng(1).integers(0, 400, (2, 150_000))
    table = kind({"p": first, "q": second / 2, "row": np.arange(len(first))})
    expected = {}
    for row, key in enumerate(zip(first.tolist(), (second / 2).tolist(), strict=True)):
        expected.setdefault(key, []).append(row)
    x = chmm.Sequences.from_table(table, ["p", "q"], "row")
    assert x.ids == list(expected)
    assert x.values.tolist() == [row for rows in expected.values() for row in rows]
    assert len(chmm.Sequences.from_table(table[:0], ["p", "q"])) == 0


@pytest.mark.parametrize("table", [TABLE, TABLES[-1]])
def test_labels_follow_the_rows_and_weights_the_ids(table):
    x = chmm.Sequences.from_table(table, "who", ["a", "b"])
    parts, labels = [X[who == WHO] for who in IDS], [PATH[who == WHO] for who in IDS]
    expected = chmm.fit_supervised(parts, labels, chmm.Gaussian)
    for states in (table["truth"], chmm.Sequences.from_table(table, "who", "truth"), labels):
        model = chmm.fit_supervised(x, states, chmm.Gaussian)
        assert_array_equal(model.transitions, expected.transitions)
        assert_array_equal(model.emissions.means, expected.emissions.means)
    with pytest.raises(TypeError, match="either order"):
        chmm.fit_supervised(x, PATH, chmm.Gaussian)

    once = {"max_iter": 1, "tol": None}
    expected = chmm.baum_welch(MODEL, parts, labels=labels, weights=[1, 2, 0], **once)
    weights = pd.Series([1, 2, 0], IDS)[::-1]
    fit = chmm.baum_welch(MODEL, x, labels=table["truth"], weights=weights, **once)
    assert_array_equal(fit.history, expected.history)
    with pytest.raises(ValueError, match=f"by id, but lacks '{IDS[2]}'"):
        chmm.baum_welch(MODEL, x, weights=weights[1:])


def test_data_that_changes_later_is_not_read_past_its_end():
    frame, array = pd.DataFrame(X, columns=["a", "b"]), X.copy()
    batches = [chmm.Sequences(x, lengths=[100, 200]) for x in (frame, array)]
    frame.loc[len(frame)] = 0.0
    array.resize((100, 2), refcheck=False)
    for x in batches:
        with pytest.raises(ValueError, match="changed"):
            MODEL.posteriors(x)


def test_errors():
    gaps = TABLE.assign(gap=TABLE["time"].where(TABLE["time"] > 0))
    for table in (gaps, pl.from_pandas(gaps)):
        with pytest.raises(ValueError, match=f"'gap' has no id in row {TIME.argmin()}"):
            chmm.Sequences.from_table(table, "gap")
        with pytest.raises(ValueError, match="'gap' has a missing value"):
            chmm.Sequences.from_table(table, "who", order="gap")
        with pytest.raises(ValueError, match="by is 'id', which is not"):
            chmm.Sequences.from_table(table, "id")
        with pytest.raises(ValueError, match="no column of observations"):
            chmm.Sequences.from_table(table[["who"]], "who")
        with pytest.raises(TypeError, match="from_table"):
            chmm.Sequences(table)
    with pytest.raises(TypeError, match="from_table"):
        chmm.Sequences(TABLE.groupby("who"))
    with pytest.raises(ValueError, match=f"row 0 of sequence 0 \\(id '{IDS[0]}', index"):
        MODEL.filter(chmm.Sequences.from_table(TABLE.assign(a=np.inf), "who"))
