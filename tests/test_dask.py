"""Dask gives the local answers, on local schedulers and on a cluster that the tests start."""

import os
import signal
import time
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from processes import run_python

import chmm

distributed = pytest.importorskip("distributed")
dask, db, dd, pd = map(pytest.importorskip, ["dask", "dask.bag", "dask.dataframe", "pandas"])

MOVES = [[0.8, 0.15, 0.05], [0.1, 0.8, 0.1], [0.2, 0.1, 0.7]]
TRUTH = chmm.HMM([0.5, 0.3, 0.2], MOVES, chmm.Gaussian([[0, 1], [3, 0], [6, 4]], np.ones((3, 2))))
GUESS = chmm.HMM([0.4, 0.3, 0.3], MOVES, chmm.Gaussian([[1, 0], [2, 1], [4, 2]], np.ones((3, 2))))
COINS = chmm.HMM(
    [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], chmm.Categorical([[0.7, 0.3, 0], [0.2, 0.8, 0]])
)
SAMPLE = TRUTH.sample(np.random.default_rng(0).integers(1, 60, 40), seed=1)
X, STATES = list(SAMPLE.observations), list(SAMPLE.states)
STEPS = {"max_iter": 4, "tol": None}
TABLE = pd.DataFrame(SAMPLE.observations.values, columns=["a", "b"]).assign(
    id=[f"s{k:02}" for k, x in enumerate(X) for _ in x],
    time=np.concatenate([np.arange(len(x)) for x in X]),
)
LAYOUTS = {
    "straddling": (TABLE, None),
    "interleaved": (TABLE.sort_values("time", kind="stable"), None),
    "scrambled": (TABLE.sample(frac=1, random_state=0), "time"),
}

assert_close = partial(np.testing.assert_allclose, rtol=1e-10, atol=1e-10)


@pytest.fixture(scope="module")
def cluster():
    local = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=50,
    )
    with local:
        yield local


@pytest.fixture
def client(cluster):
    with distributed.Client(cluster) as client:
        yield client


@pytest.fixture
def threads():
    with dask.config.set(scheduler="threads"):
        yield


@pytest.fixture(params=["threads", "client"])
def scheduler(request):
    request.getfixturevalue(request.param)


def bag_of(*partitions):
    return db.from_delayed([dask.delayed(part, traverse=False) for part in partitions])


def uneven_bag():
    return bag_of([], X[:1], X[1:25], [], [chmm.Sequences(X[25:30])], X[30:])


def split(table):
    """With empty partitions, and cuts that fall inside sequences."""
    cuts = pairwise([0, 0, 7, 300, 300, 301, 700, len(table)])
    return dd.from_map(lambda cut: table.iloc[cut[0] : cut[1]], list(cuts), meta=table[:0])


def assert_same_fit(found, expected, check=assert_close):
    check(found.history, expected.history)
    check(found.model.start, expected.model.start)
    check(found.model.transitions, expected.model.transitions)
    for name, values in expected.model.emissions.parameters.items():
        check(found.model.emissions.parameters[name], values)
    assert found.n_steps == pytest.approx(expected.n_steps)


def test_baum_welch_equals_the_local_one(scheduler):
    found = chmm.dask.baum_welch(GUESS, uneven_bag(), **STEPS)
    assert_same_fit(found, chmm.baum_welch(GUESS, X, **STEPS))


def test_every_scheduler_gives_the_same_bits(client):
    expected = chmm.dask.baum_welch(GUESS, uneven_bag(), max_iter=1, tol=None)
    for name in ("synchronous", "threads"):
        with dask.config.set(scheduler=name):
            found = chmm.dask.baum_welch(GUESS, uneven_bag(), max_iter=1, tol=None, persist=False)
        assert_same_fit(found, expected, np.testing.assert_array_equal)


def test_the_multiprocessing_scheduler():
    with dask.config.set(scheduler="processes", num_workers=1):
        assert_close(
            chmm.dask.log_likelihood(TRUTH, uneven_bag()).compute(), TRUTH.log_likelihood(X)
        )


def test_fit_finds_the_local_optimum(scheduler):
    found = chmm.dask.fit(uneven_bag(), 3, chmm.Gaussian, kind="diagonal")
    assert_same_fit(found, chmm.fit(X, 3, chmm.Gaussian, kind="diagonal"))


def test_fit_finishes_on_all_of_the_data_when_it_searches_a_sample(client):
    x = list(TRUTH.sample([500] * 240, seed=2).observations)
    found = chmm.dask.fit(db.from_sequence(x, npartitions=3), 3, chmm.Gaussian, effort=0.2)
    assert_close(found.log_likelihood, found.model.log_likelihood(x).sum())
    assert found.log_likelihood > TRUTH.log_likelihood(x).sum()


def test_items_may_carry_labels_and_weights(threads):
    labels = [s if k % 3 else np.full(len(s), -1) for k, s in enumerate(STATES)]
    weights = [k % 4 if k % 3 else 1 for k in range(len(X))]
    items = [chmm.Data(x, labels[k], weights[k]) if k % 3 else x for k, x in enumerate(X)]
    bag = bag_of(items[:1], items[1:9], items[9:])
    expected = chmm.baum_welch(GUESS, X, labels=labels, weights=weights, **STEPS)
    assert_same_fit(chmm.dask.baum_welch(GUESS, bag, **STEPS), expected)
    with pytest.raises(TypeError, match="are for training"):
        chmm.dask.viterbi(GUESS, bag).states.compute()


def test_symbols_that_only_one_partition_has(threads):
    words = ["abab", "", "baab", "ccac", "bbc"]
    found = chmm.dask.fit(bag_of(words[:1], words[1:2], words[2:3], words[3:]), 1, chmm.Categorical)
    probs = dict(zip(found.model.emissions.symbols, found.model.emissions.probs[0], strict=True))
    assert probs == pytest.approx({"a": 5 / 15, "b": 6 / 15, "c": 4 / 15})


def test_scoring_and_decoding_a_bag(scheduler):
    bag = uneven_bag()
    assert_close(chmm.dask.log_likelihood(TRUTH, bag).compute(), TRUTH.log_likelihood(X))
    states, scores = dask.compute(*chmm.dask.viterbi(TRUTH, bag))
    assert [s.tolist() for s in states] == [s.tolist() for s in TRUTH.viterbi(X).states]
    assert_close(scores, TRUTH.viterbi(X).log_prob)
    for name in ("posteriors", "filter"):
        found = getattr(chmm.dask, name)(TRUTH, bag).compute()
        for table, expected in zip(found, getattr(TRUTH, name)(X), strict=True):
            assert_close(table, expected)


@pytest.mark.parametrize(("persist", "once"), [(True, True), (False, False)])
def test_the_data_is_read_once_and_with_no_scheduler_chosen_in_this_process(persist, once):
    reads = []
    bag = db.range(len(X), npartitions=4).map(lambda k: reads.append(k) or X[k])
    data = chmm.dask.Partitions(bag, persist=persist)
    chmm.dask.baum_welch(GUESS, data, **STEPS)
    chmm.baum_welch(GUESS, data, **STEPS)
    assert set(reads) == set(range(len(X)))
    assert (len(reads) == len(X)) == once


def test_a_task_takes_one_thread_unless_told(threads, monkeypatch):
    counts, run = [], chmm._engine.run
    monkeypatch.setattr(
        chmm._engine, "run", lambda *a, **k: counts.append(k["threads"]) or run(*a, **k)
    )
    chmm.dask.baum_welch(GUESS, uneven_bag(), **STEPS)
    chmm.dask.posteriors(GUESS, uneven_bag()).compute()
    assert set(counts) == {1}
    counts.clear()
    chmm.dask.baum_welch(GUESS, uneven_bag(), threads=3, **STEPS)
    assert set(counts) == {3}


def test_data_stays_on_the_workers_and_is_released(client):
    class Anchored(np.ndarray):
        def __reduce_ex__(self, protocol):
            raise AssertionError("the data travelled")

    def load(seed):
        values = np.random.default_rng(seed).normal(size=(100_000, 2))
        return chmm.Sequences._joined(values.view(Anchored), np.array([0, len(values)]))

    data = chmm.dask.Partitions(db.range(2, npartitions=2).map(load))
    assert chmm.dask.baum_welch(GUESS, data, **STEPS).n_steps == 200_000
    assert sum(client.nbytes().values()) > 200_000 * 16
    del data
    deadline = time.monotonic() + 20
    while any(client.has_what().values()):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def killing_a_worker(client):
    """A progress function that kills the worker with the most data, and the list of the dead."""
    killed = []

    def progress(fit):
        if fit.n_iter == 1:
            held = client.has_what()
            victim = max(held, key=lambda worker: len(held[worker]))
            killed.append(client.run(os.getpid, workers=[victim])[victim])
            os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))

    client.wait_for_workers(2)
    return progress, killed


@pytest.mark.parametrize("kind", ["bag", "table"])
def test_a_worker_is_killed_during_a_fit(client, kind):
    progress, killed = killing_a_worker(client)
    x, by = (uneven_bag(), None) if kind == "bag" else (split(TABLE[["id", "a", "b"]]), "id")
    found = chmm.dask.baum_welch(GUESS, x, by=by, progress=progress, **STEPS)
    client.wait_for_workers(2)
    assert killed[0] not in client.run(os.getpid).values()
    assert_same_fit(found, chmm.baum_welch(GUESS, X, **STEPS))


def test_errors_name_the_sequence_and_its_partition(scheduler):
    good = np.array([0, 1, 1])
    impossible = bag_of([good], [], [good, np.array([0, 0, 2])])
    with pytest.raises(
        chmm.ImpossibleSequenceError, match="1 of partition 2 is impossible"
    ) as info:
        chmm.dask.baum_welch(COINS, impossible)
    assert (info.value.sequence, info.value.step) == ((2, 1), 2)
    assert chmm.dask.log_likelihood(COINS, impossible).compute()[2] == -np.inf
    with pytest.raises(ValueError, match="row 1 of sequence 0 of partition 1 is 7"):
        chmm.dask.viterbi(COINS, bag_of([good], [[0, 7]])).states.compute()
    with pytest.raises(ValueError, match="sequence 1 of partition 1 has shape"):
        chmm.dask.baum_welch(COINS, bag_of([good], [good, np.zeros((3, 2))]))


@pytest.mark.parametrize(
    ("x", "options", "error", "message"),
    [
        (X, {}, TypeError, "a Dask bag of sequences or a Dask DataFrame"),
        (bag_of([], []), {}, ValueError, "no observations"),
        (bag_of([[]], []), {}, ValueError, "no observations"),
        (bag_of([0.5, 1.5]), {}, TypeError, "a sequence must be an array"),
        (bag_of(X), {"by": "id"}, TypeError, "by= names columns"),
        (bag_of(X), {"threads": 0}, ValueError, "threads"),
    ],
)
def test_bad_input(threads, x, options, error, message):
    with pytest.raises(error, match=message):
        chmm.dask.baum_welch(GUESS, x, **options)


def test_dask_is_imported_on_use_and_its_absence_is_explained():
    printed = run_python("""
        import sys, chmm
        assert "dask" not in sys.modules
        sys.modules["dask"] = None
        try:
            chmm.dask
        except ImportError as error:
            print(error)
        del sys.modules["dask"]
        print(chmm.dask.fit.__name__)
    """)
    assert "pip install" in printed
    assert printed.endswith("fit")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_training_on_a_table_wherever_the_rows_of_an_id_lie(scheduler, layout):
    table, order = LAYOUTS[layout]
    options = {"columns": ["a", "b"], "order": order, "persist": order is None, **STEPS}
    found = chmm.dask.baum_welch(GUESS, split(table), by="id", **options)
    assert_same_fit(found, chmm.baum_welch(GUESS, X, **STEPS))
    assert found.model.columns == ("a", "b")


def test_decoding_a_table_matches_columns_by_name_and_keeps_results_on_their_rows(scheduler):
    model = TRUTH.with_names(columns=["a", "b"])
    table = split(LAYOUTS["scrambled"][0][["time", "b", "id", "a"]])
    layout = {"by": "id", "order": "time"}
    scores = chmm.dask.log_likelihood(model, table, **layout).compute().sort_index()
    assert scores.index.tolist() == TABLE["id"].unique().tolist()
    assert_close(scores, TRUTH.log_likelihood(X))
    path, expected = chmm.dask.viterbi(model, table, **layout), TRUTH.viterbi(X)
    rows = path.states.compute().sort_index()
    assert rows.columns.tolist() == ["time", "b", "id", "a", "state"]
    assert rows["state"].tolist() == expected.states.values.tolist()
    assert_close(path.log_prob.compute().sort_index(), expected.log_prob)
    middle = chmm.dask.posteriors(model, table, **layout)["state_1"].compute().sort_index()
    assert_close(middle, TRUTH.posteriors(X).values[:, 1])


def test_named_states_name_the_results(threads):
    model, table = TRUTH.with_names(states=["low", "mid", "high"]), split(TABLE)
    rows = chmm.dask.viterbi(model, table, by="id", order="time").states
    assert (
        rows["state"].value_counts().compute()["mid"] == (TRUTH.viterbi(X).states.values == 1).sum()
    )
    rows = chmm.dask.filter(model, table, by="id", order="time").compute().sort_index()
    assert_close(rows[["low", "mid", "high"]], TRUTH.filter(X).values)


NUMBERS = TABLE["id"].str[1:].astype(int)


@pytest.mark.parametrize(
    ("table", "by"),
    [
        (lambda: split(TABLE.set_index("id")), "id"),
        (lambda: split(TABLE).set_index("id"), "id"),
        (lambda: split(TABLE).astype({"id": "category"}), "id"),
        (lambda: split(TABLE.assign(id=NUMBERS // 7, run=NUMBERS % 7)), ["id", "run"]),
        (lambda: dd.from_pandas(TABLE, npartitions=1), "id"),
        (lambda: dd.from_pandas(TABLE.set_index("id"), npartitions=5), "id"),
    ],
    ids=["index", "sorted index", "categories", "two columns", "one partition", "divisions"],
)
def test_kinds_of_id(threads, table, by):
    layout = {"by": by, "columns": ["a", "b"], "order": "time"}
    scores = chmm.dask.log_likelihood(TRUTH, table(), **layout).compute()
    assert_close(np.sort(scores), np.sort(TRUTH.log_likelihood(X)))
    found = chmm.dask.baum_welch(GUESS, table(), **layout, **STEPS)
    assert_same_fit(found, chmm.baum_welch(GUESS, X, **STEPS))


def test_a_table_in_parquet_files(threads, tmp_path):
    dd.from_pandas(LAYOUTS["interleaved"][0].reset_index(drop=True), 12).to_parquet(tmp_path)
    found = chmm.dask.fit(dd.read_parquet(tmp_path), 3, chmm.Gaussian, by="id", columns=["a", "b"])
    assert found.model.columns == ("a", "b")
    assert_close(found.log_likelihood, found.model.log_likelihood(X).sum())
    assert found.log_likelihood == pytest.approx(
        chmm.fit(X, 3, chmm.Gaussian).log_likelihood, abs=1e-3
    )


def test_columns_of_labels_and_weights(threads):
    known = np.where(TABLE["time"] % 2, SAMPLE.states.values, np.nan)
    table = split(TABLE.assign(known=known, w=NUMBERS % 3).sample(frac=1, random_state=0))
    layout = {"by": "id", "order": "time", "labels": "known", "weights": "w"}
    labels, weights = chmm.Sequences(known, SAMPLE.states.lengths), np.arange(len(X)) % 3
    expected = chmm.baum_welch(GUESS, X, labels=labels, weights=weights, **STEPS)
    assert_same_fit(chmm.dask.baum_welch(GUESS, table, **layout, **STEPS), expected)


def test_a_bag_of_frames_is_matched_by_name_across_partitions(threads):
    frames = [pd.DataFrame(x, columns=["a", "b"]) for x in X]
    bag = bag_of(frames[:9], [frame[["b", "a"]] for frame in frames[9:]])
    found = chmm.dask.baum_welch(GUESS, bag, **STEPS)
    assert_same_fit(found, chmm.baum_welch(GUESS, X, **STEPS))
    last = chmm.dask.posteriors(found.model, bag).compute()[-1]
    assert_close(last, found.model.posteriors(X[-1]))


def test_errors_in_a_table_name_the_id(scheduler):
    table = dd.from_pandas(pd.DataFrame({"id": list("pqpqq"), "x": [0, 1, 1, 0, 2]}), npartitions=2)
    with pytest.raises(chmm.ImpossibleSequenceError, match="sequence 'q'") as info:
        chmm.dask.baum_welch(COINS, table, by="id")
    assert (info.value.sequence, info.value.step) == ("q", 2)
    with pytest.raises(ValueError, match=r"row 2 of sequence 'q'.* is 4"):
        chmm.dask.posteriors(COINS, table.replace(2, 4), by="id").compute()


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, {"by": None}, "by= must name"),
        (TABLE, {"by": "who"}, "'who'"),
        (TABLE, {"labels": "known"}, "labels must name a column"),
        (TABLE.assign(w=TABLE["time"]), {"weights": "w"}, "one finite, non-negative weight"),
        (TABLE.assign(id=TABLE["id"].mask(TABLE.index == 9)), {}, "no id in row 2 of partition 2"),
        (TABLE.assign(b="text"), {}, "column 'b'"),
        (TABLE[:0], {}, "no observations"),
    ],
)
def test_bad_tables(threads, table, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        chmm.dask.baum_welch(GUESS, split(table), **{"by": "id", "order": "time"} | options)


def test_a_result_never_overwrites_a_column():
    with pytest.raises(ValueError, match="adds a column 'state'"):
        chmm.dask.viterbi(TRUTH, split(TABLE.assign(state=0)), by="id", columns=["a", "b"])
