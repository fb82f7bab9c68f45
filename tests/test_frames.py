"""Frames give what the same numbers in arrays give, on their own rows."""

import copy
import pickle
from datetime import date
from decimal import Decimal

import numpy as np
import pytest
from families import Exponential
from numpy.testing import assert_allclose, assert_array_equal
from processes import run_python

import chmm

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pytest.importorskip("pyarrow")

CHAIN = [0.6, 0.4], [[0.9, 0.1], [0.2, 0.8]]
STATES = ("low", "high")
PROBS = [[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]
NUMBERS = chmm.HMM(*CHAIN, chmm.Categorical(PROBS))
WORDS = chmm.HMM(*CHAIN, chmm.Categorical(PROBS, ["sun", "fog", "rain"]))
PLAIN = chmm.HMM(*CHAIN, chmm.Gaussian([[0, 10], [4, 30]], [[1, 9], [1, 9]]))
NAMED = PLAIN.with_names(STATES, ["a", "b"])
X, PATH = PLAIN.sample(200, seed=0)
DAYS = pd.date_range("2020-01-01", periods=len(X), name="day")
FRAME = pd.DataFrame(X, DAYS, ["a", "b"])
CODES = [2, 0, None, 1, 2]
TEXT = ["rain", "sun", None, "fog", "rain"]
EXPECTED = NUMBERS.posteriors(np.array(CODES, dtype=float))
both = pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])


@pytest.mark.parametrize(
    "x",
    [
        *(
            pd.Series(CODES, dtype=dtype)
            for dtype in ("float32", "Int8", "Float64", "category", object, "int64[pyarrow]")
        ),
        pd.Series([2, 0, pd.NA, Decimal(1), 2.0]),
        pd.Series(CODES, dtype="Sparse[float]"),
        pd.Series(pd.Categorical(CODES, [2, 1, 0, 7])),
        pd.DataFrame({"x": CODES}, dtype="UInt16"),
        *(pl.Series(CODES, dtype=t) for t in (pl.UInt8, pl.Int128, pl.Float32, pl.Decimal(5, 0))),
    ],
)
def test_every_type_of_numbers(x):
    assert_array_equal(NUMBERS.posteriors(x).to_numpy(), EXPECTED)


@pytest.mark.parametrize(
    "x",
    [
        *(pd.Series(TEXT, dtype=t) for t in (object, "string", "string[pyarrow]", "category")),
        pd.Series(pd.Categorical(TEXT, ["snow", "rain", "fog", "sun"])),
        pd.Series(TEXT, dtype="category").to_frame(),
        *(pl.Series(TEXT, dtype=t) for t in (pl.String, pl.Categorical, pl.Object)),
        pl.Series(TEXT, dtype=pl.Enum(["snow", "rain", "fog", "sun"])),
    ],
)
def test_every_type_of_text(x):
    assert_array_equal(WORDS.posteriors(x).to_numpy(), EXPECTED)
    fitted = chmm.fit_supervised(x, [1, 0, 0, 1, 1], chmm.Categorical).emissions
    assert fitted.symbols == ("fog", "rain", "sun")
    assert_allclose(fitted.probs, [[0, 0, 1], [1 / 3, 2 / 3, 0]])


@pytest.mark.parametrize("gap", [False, None])
def test_truth_values(gap):
    model = chmm.HMM(*CHAIN, chmm.Bernoulli([0.2, 0.9]))
    expected = model.log_likelihood(np.array([1, gap, 0], dtype=float))
    each = [pd.Series([True, gap, False], dtype=t) for t in (None, "boolean", "bool[pyarrow]")]
    for x in (*each, pl.Series([True, gap, False])):
        assert model.log_likelihood(x) == expected


def test_an_array_that_holds_pandas_missing_values():
    x = np.array([2, 0, pd.NA, 1, 2], dtype=object)
    assert_array_equal(NUMBERS.posteriors(x), EXPECTED)


@pytest.mark.parametrize("cell", [np.array(1j), np.complex64(1), np.datetime64(1, "D")])
def test_objects_that_only_pass_for_numbers(cell):
    with pytest.raises(TypeError, match="row 1 of the observations holds"):
        NUMBERS.posteriors(np.fromiter([np.array(2), cell], object))


@pytest.mark.parametrize("call", ["posteriors", "filter", "log_forward", "log_backward"])
def test_tables_come_back_on_the_index(call):
    expected = getattr(PLAIN, call)(X)
    pd.testing.assert_frame_equal(
        getattr(NAMED, call)(FRAME), pd.DataFrame(expected, DAYS, list(STATES))
    )
    pd.testing.assert_frame_equal(getattr(PLAIN, call)(FRAME), pd.DataFrame(expected, DAYS))
    found = getattr(NAMED, call)(pl.DataFrame(X, ["a", "b"]))
    assert tuple(found.columns) == STATES
    assert_array_equal(found.to_numpy(), expected)


def test_paths_hold_names_in_frames_and_numbers_in_arrays():
    path, score = PLAIN.viterbi(X)
    assert_array_equal(NAMED.viterbi(X).states, path)
    assert PLAIN.viterbi(FRAME).states.tolist() == path.tolist()
    assert NAMED.viterbi(FRAME).states.index.equals(DAYS)
    for x in (FRAME, pl.from_pandas(FRAME)):
        found = NAMED.viterbi(x)
        assert (found.states.to_list(), found.log_prob) == ([STATES[k] for k in path], score)
        assert NAMED.chain.log_likelihood(found) == NAMED.chain.log_likelihood(path)


def test_further_questions():
    x = FRAME[["b", "a"]]
    pd.testing.assert_frame_equal(
        NAMED.pseudo_residuals(x), pd.DataFrame(PLAIN.pseudo_residuals(X), DAYS, ["a", "b"])
    )
    pd.testing.assert_series_equal(
        NAMED.step_log_likelihoods(x), pd.Series(PLAIN.step_log_likelihoods(X), DAYS)
    )
    assert_array_equal(NAMED.forecast(x, 2).mean, PLAIN.forecast(X, 2).mean)
    for find in (chmm.HMM.posterior_path, lambda model, x: model.best_paths([x, x], 2)[1][1]):
        found, expected = find(NAMED, x), find(PLAIN, X)
        assert found.states.index.equals(DAYS)
        assert_array_equal(found.segments(), expected.segments())
        assert NAMED.log_joint(x, found) == pytest.approx(expected.log_prob, rel=1e-12)
    with pytest.raises(ValueError, match="index of states"):
        NAMED.log_joint(x, found.states[::-1])


def test_plots_show_the_names():
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots(3)
    chmm.plot.states(FRAME, NAMED.viterbi(FRAME), ax=axes[0])
    chmm.plot.posteriors(NAMED.posteriors(FRAME), ax=axes[1])
    chmm.plot.emissions(NAMED, FRAME, ax=axes[2])
    for ax in axes:
        assert {text.get_text() for text in ax.get_legend().get_texts()} >= set(STATES)


@both
def test_columns_are_matched_by_name(kind):
    x = kind({"b": X[:, 1], "day": DAYS.to_numpy(), "note": ["x"] * len(X), "a": X[:, 0]})
    assert NAMED.log_likelihood(x) == PLAIN.log_likelihood(X)
    assert NAMED.log_likelihood([x, x[["note", "a", "day", "b"]]])[1] == pytest.approx(
        PLAIN.log_likelihood(X), rel=1e-12
    )
    with pytest.raises(ValueError, match="lacks the column 'a'; it has 'b', 'day'"):
        NAMED.posteriors(x[["b", "day"]])
    with pytest.raises(ValueError, match="takes 2 columns, but x has 'b', 'day', 'note', 'a'"):
        PLAIN.posteriors(x)
    with pytest.raises(ValueError, match="sequence 1 has the columns 'a', but"):
        NAMED.posteriors([x, x[["a"]]])
    with pytest.raises(TypeError, match="all of one kind"):
        NAMED.posteriors([X, x])


def test_repeated_columns_and_rows_as_series():
    with pytest.raises(ValueError, match="more than one column named 'a'"):
        NAMED.filter(FRAME[["a", "b", "a"]])
    rows = [row for _, row in FRAME[["b", "a"]].iterrows()]
    assert NAMED.log_likelihood(rows) == PLAIN.log_likelihood(X)


@both
@pytest.mark.parametrize(
    "odd", [DAYS.to_numpy(), ["1.5"] * 200, [date(2020, 1, 1)] * 200, (DAYS - DAYS[0]).to_numpy()]
)
def test_a_column_that_is_not_numbers_is_named(kind, odd):
    x = kind({"a": X[:, 0], "b": odd})
    for call in (
        PLAIN.viterbi,
        NAMED.stream().update,
        lambda x: chmm.fit(x, 2, chmm.Gaussian),
        lambda x: chmm.fit_supervised(x, PATH, chmm.Poisson),
        lambda x: chmm.baum_welch(PLAIN, [x, x]),
    ):
        with pytest.raises(TypeError, match="column 'b' holds"):
            call(x)


def test_bad_values_are_placed_by_their_labels():
    x = FRAME[["b", "a"]].copy()
    x.iloc[3, 0] = np.inf
    with pytest.raises(ValueError, match=r"column 'b' in row 3 \(index 2020-01-04"):
        NAMED.filter(x)
    with pytest.raises(ValueError, match=r"column 'sky', row 1 \(index y\) is 'hail'"):
        WORDS.filter(pd.Series(["sun", "hail"], ["x", "y"], name="sky"))
    with pytest.raises(TypeError, match="collect"):
        NAMED.filter(pl.from_pandas(FRAME).lazy())


@both
def test_text_beside_numbers(kind):
    sky = WORDS.emissions.sample(PATH, np.random.default_rng(1)).tolist()
    x = kind({"sky": sky, "a": X[:, 0]})
    families = [chmm.Categorical, chmm.Gaussian]
    model = chmm.fit_supervised(x, PATH, chmm.Independent, families=families)
    rows = np.array(list(zip(sky, X[:, 0], strict=True)), dtype=object)
    assert model.log_likelihood(x[["a", "sky"]]) == model.log_likelihood(rows)
    assert chmm.fit(x, 2, chmm.Independent, families=families).model.columns == ("sky", "a")


def test_a_list_of_frames_keeps_each_index():
    parts = [FRAME[:50], FRAME[:0], FRAME[50:][["b", "a"]]]
    found, expected = NAMED.posteriors(parts), PLAIN.posteriors([X[:50], X[:0], X[50:]])
    assert_array_equal(found.values, expected.values)
    for part, result, values in zip(parts, found, expected, strict=True):
        assert result.index.equals(part.index)
        assert_array_equal(result[list(STATES)], values)
    assert found[::-1][0].index.equals(DAYS[50:])
    assert NAMED.filter(chmm.Sequences(FRAME, lengths=[50, 150]))[1].index.equals(DAYS[50:])


def test_empty_frames():
    for x in (FRAME[:0], pl.from_pandas(FRAME[:0])):
        assert NAMED.posteriors(x).shape == (0, 2)
        assert len(NAMED.viterbi(x).states) == NAMED.log_likelihood(x) == 0


def test_streams_match_columns():
    expected, x = PLAIN.filter(X[:5]), FRAME[:5].assign(note="x")[["note", "b", "a"]]
    polars = pl.from_pandas(x)
    for rows in (
        [row for _, row in x.iterrows()],
        x.itertuples(),
        x.to_dict("records"),
        polars.iter_rows(named=True),
    ):
        assert_allclose(list(map(NAMED.stream().update, rows)), expected)
    assert_allclose(NAMED.stream().update(polars).to_numpy(), expected)
    assert NAMED.stream().update(x).index.equals(x.index)
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        NAMED.stream().update({"a": 1.0})
    one = WORDS.with_names(columns="sky")
    for row in ({"sky": "fog"}, pd.Series({"n": 1, "sky": "fog"})):
        assert_allclose(one.stream().update(row), WORDS.filter(["fog"])[0])
    assert one.stream().update(pd.Series(TEXT)).shape == (5, 2)


def test_names_survive_training_and_copying():
    x = FRAME[["b", "a"]]
    expected = chmm.baum_welch(PLAIN, X).model
    assert_array_equal(chmm.baum_welch(NAMED, x).model.emissions.means, expected.emissions.means)
    for model in (
        chmm.baum_welch(NAMED, x, stationary=True).model,
        chmm.baum_welch(NAMED, chmm.Batches([x, FRAME]), topology="left-to-right").model,
        chmm.baum_welch(PLAIN.with_names(STATES), [FRAME, x], weights=[0, 1]).model,
        chmm.m_step(NAMED, NAMED.expected_counts(x)),
        pickle.loads(pickle.dumps(NAMED)),
        copy.deepcopy(NAMED),
    ):
        assert (model.states, model.columns, model.chain.states) == (STATES, ("a", "b"), STATES)


def test_fit_keeps_the_columns():
    expected = chmm.fit([X, X], 2, chmm.Gaussian).log_likelihood
    for x in ([FRAME, FRAME[["b", "a"]]], chmm.Batches([FRAME, FRAME[["b", "a"]]])):
        seen = []
        fit = chmm.fit(x, 2, chmm.Gaussian, progress=seen.append)
        assert fit.log_likelihood == pytest.approx(expected, abs=1e-2)
        assert {each.model.columns for each in (fit, *seen)} == {("a", "b")}
    assert chmm.fit(pd.DataFrame(X), 2, chmm.Gaussian).model.columns is None
    model = chmm.fit(FRAME["b"], 2, chmm.Gaussian).model
    assert model.log_likelihood(FRAME) == model.log_likelihood(FRAME["b"].rename("other"))


def test_online_training_and_comparison_keep_the_names():
    named, plain = chmm.OnlineEM(PLAIN.with_names(STATES)), chmm.OnlineEM(PLAIN)
    for x in (FRAME, FRAME[["b", "a"]]):
        assert named.update(x) == plain.update(X)
    assert (named.model.states, named.model.columns) == (STATES, ("a", "b"))
    labels = pd.Series(pd.Categorical.from_codes(PATH, STATES), DAYS)
    found = chmm.compare(FRAME, [2], chmm.Gaussian, labels=labels)
    assert found.rows == chmm.compare(X, [2], chmm.Gaussian, labels=PATH).rows


def test_states_given_by_name():
    names = np.array(STATES)[PATH]
    means = chmm.fit_supervised(X, PATH, chmm.Gaussian).emissions.means
    ordered = pd.Series(pd.Categorical(names, ["never", *STATES]), DAYS)
    for states, order in (
        (names, [1, 0]),
        (list(names.tolist()), [1, 0]),
        (ordered, [0, 1]),
        (pl.Series(names, dtype=pl.Enum(STATES)), [0, 1]),
    ):
        model = chmm.fit_supervised(FRAME, states, chmm.Gaussian)
        assert model.states == tuple(STATES[k] for k in order)
        assert_allclose(model.emissions.means, means[order])
    known = np.arange(len(X)) % 3 == 0
    expected = chmm.baum_welch(PLAIN, X, labels=np.where(known, PATH, -1)).log_likelihood
    assert chmm.baum_welch(NAMED, FRAME, labels=ordered.where(known)).log_likelihood == expected
    model = chmm.fit(FRAME, 2, chmm.Gaussian, labels=ordered.where(ordered == "high")).model
    assert model.states == ("high", "state 1")
    with pytest.raises(ValueError, match="of labels is 'mid', but the states are 'low', 'high'"):
        chmm.baum_welch(NAMED, X, labels=["mid"] * len(X))


def test_an_index_that_disagrees_is_refused():
    states = pd.Series(PATH, DAYS)
    with pytest.raises(ValueError, match="index of states differs from that of x: at row 0"):
        chmm.fit_supervised(FRAME, states[::-1], chmm.Gaussian)
    with pytest.raises(ValueError, match="index of labels differs from that of x: at row 50"):
        chmm.baum_welch(NAMED, [FRAME[:50], FRAME[50:]], labels=[states[:50], states[:49:-1]])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ({"states": ["a"]}, "1 names, but the model has 2 states"),
        ({"states": ["a", "a"]}, "there already"),
        ({"states": [1, 0]}, "a name is a string"),
        ({"columns": "ab"}, "1 names, but the model has 2 columns"),
        ({"columns": [[], 1]}, "hashable"),
    ],
)
def test_bad_names(names, message):
    with pytest.raises((ValueError, TypeError), match=message):
        chmm.HMM(*CHAIN, PLAIN.emissions, **names)


def test_neither_library_is_imported_unasked():
    code = """
        import sys, numpy as np, chmm
        x = [np.array([0, 1, 1]), np.array([1])]
        chmm.fit_supervised(x, [["a", "b", "b"], ["a"]], chmm.Categorical).viterbi(x)
        print({"pandas", "polars"} & set(sys.modules))
    """
    assert run_python(code) == "set()"


def test_grouped_rows_point_to_sequences():
    rows = {"id": [1, 2, 1], "v": [0, 1, 2]}
    groups = pd.DataFrame(rows).groupby("id")
    model = chmm.HMM(*CHAIN, chmm.Poisson([1, 2]))
    for call in (model.viterbi, lambda x: chmm.fit(x, 2, chmm.Poisson)):
        for x in (groups, groups["v"], pl.DataFrame(rows).group_by("id")):
            with pytest.raises(TypeError, match="from_table"):
                call(x)
        with pytest.raises(TypeError, match=r"Sequences\(column"):
            call(groups["v"].apply(list))


@pytest.mark.parametrize(
    "build", [chmm.MarkovChain, lambda **given: chmm.HMM(emissions=NUMBERS.emissions, **given)]
)
def test_parameters_labelled_in_different_orders_are_refused(build):
    start, moves = pd.Series(CHAIN[0], STATES), pd.DataFrame(CHAIN[1], STATES, STATES)
    assert_array_equal(build(start=start, transitions=moves, states=STATES).transitions, CHAIN[1])
    for given in (
        {"start": start, "transitions": moves[["high", "low"]]},
        {"start": start[::-1], "transitions": moves},
        {"start": CHAIN[0], "transitions": moves, "states": STATES[::-1]},
        {"start": pd.Series([0, 1, 1]).value_counts(normalize=True), "transitions": CHAIN[1]},
    ):
        with pytest.raises(ValueError, match="reindex them to one order"):
            build(**given)


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("ids", ["near", "far", "text", "pairs"])
@pytest.mark.parametrize("rows", ["sorted", "interleaved", "backward", "shuffled"])
def test_large_tables_in_any_order(library, ids, rows):
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 60, 100)
    group, time = np.arange(100).repeat(lengths), np.concatenate(list(map(np.arange, lengths)))
    x = rng.normal(size=(len(group), 3)).astype(np.float32)
    model = chmm.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], chmm.Gaussian(x[:2], np.ones((2, 3))))
    expected = model.posteriors(chmm.Sequences(x, lengths)).values
    keys = {
        "near": {"id": (2 * group - 100).astype(np.int8)},
        "far": {"id": -(group * 10**15)},
        "text": {"id": np.char.mod("unit %d", group)},
        "pairs": {"id": group % 7 * 400, "other": group // 7},
    }[ids]
    order = {
        "sorted": np.arange(len(x)),
        "interleaved": np.argsort(time, kind="stable"),
        "backward": np.lexsort((-time, group)),
        "shuffled": rng.permutation(len(x)),
    }[rows]
    columns = {"a": x[:, 0], "b": x[:, 1].astype(np.float64), "c": x[:, 2]}
    columns |= keys | {"time": time.astype("datetime64[ms]")}
    table = library.DataFrame({name: values[order] for name, values in columns.items()})
    sequences = chmm.Sequences.from_table(table, list(keys), order="time")
    assert sequences.lengths.tolist() == lengths[list(dict.fromkeys(group[order]))].tolist()
    found = model.posteriors(sequences).to_table().to_numpy()
    np.testing.assert_allclose(found, expected[order], atol=1e-12)


def test_results_do_not_share_their_labels():
    model = chmm.HMM([1.0], [[1.0]], chmm.Gaussian([0], [1]), states=["only"])
    model.posteriors(pd.Series([0.0])).columns.name = "changed"
    assert model.posteriors(pd.Series([0.0])).columns.name is None


@pytest.mark.parametrize("days", [[1, 2, 1, 2], [2, 1, 1, 2]])
@pytest.mark.parametrize("kind", ["zoned", "period", "Int64", "category"])
def test_order_by_any_kind_of_time(kind, days):
    dates = pd.to_datetime(days, unit="D")
    forms = {"zoned": dates.tz_localize("Asia/Tokyo"), "period": dates.to_period("D")}
    time = forms[kind] if kind in forms else pd.array(days, kind)
    table = pd.DataFrame({"id": [7, 7, 8, 8], "time": time, "x": days})
    assert chmm.Sequences.from_table(table, "id", "x", "time").values.tolist() == [1, 2, 1, 2]
    table.loc[3, "time"] = None
    with pytest.raises(ValueError, match="missing"):
        chmm.Sequences.from_table(table, "id", "x", "time")


@pytest.mark.parametrize("n_rows", [5, 3000])
@pytest.mark.parametrize("library", [pd, pl])
def test_a_table_for_each_step_comes_back_as_an_array(library, n_rows):
    x = PLAIN.sample(n_rows, seed=0).observations
    frame = library.DataFrame({"a": x[:, 0], "b": x[:, 1]})
    assert_array_equal(PLAIN.emissions.cdf(frame), PLAIN.emissions.cdf(x), strict=True)


def test_a_result_in_column_order_keeps_its_rows_in_polars():
    class ByState(Exponential):
        def cdf(self, x):
            return np.asfortranarray(super().cdf(x))

    family, x = chmm.Independent([ByState([1, 9])]), np.linspace(0, 9, 3000)
    assert_allclose(family.cdf(pl.Series(x)).to_numpy(), -np.expm1(-x[:, None] / [1, 9]))
