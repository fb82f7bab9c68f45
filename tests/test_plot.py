"""What the pictures hold, and that they render."""

import sys
from pathlib import Path

import numpy as np
import pytest
from families import FAMILIES
from numpy.testing import assert_allclose
from processes import run_python
from scipy import sparse
from test_families import chain

import chmm

Figure = pytest.importorskip("matplotlib.figure").Figure
MODEL = chain(chmm.Gaussian([0, 3, 8], [1, 1, 2]))
X, STATES = MODEL.sample(300, seed=0)


@pytest.fixture
def ax():
    figure = Figure(figsize=(3, 2), dpi=40)
    yield figure.subplots()
    figure.draw_without_rendering()


def test_shading_follows_the_segments(ax):
    assert chmm.plot.states([5, 6, 7, 8], [0, 0, 2, 0], names="abc", ax=ax) is ax
    (mesh,) = ax.collections
    assert mesh.get_coordinates()[0, :, 0].tolist() == [-0.5, 1.5, 2.5, 3.5]
    first, second, third = mesh.get_array()[0].tolist()
    assert first == third != second
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["a", "c"]
    assert ax.get_ylim()[0] > 4


def test_a_million_steps_keep_their_spikes_in_few_points(ax):
    x, states = MODEL.sample(1_000_000, seed=0)
    x[123_457], x[500_000:600_000] = 99, np.nan
    chmm.plot.states(x, states, ax=ax)
    assert len(ax.lines[0].get_xdata()) <= 1000
    assert ax.get_ylim()[1] >= 99


def test_dates_and_a_single_step(ax):
    days = np.arange("1970-01-11", "1970-01-14", dtype="datetime64[D]")
    assert chmm.plot.states([1, 2, 3], [0, 1, 1], times=days, ax=ax).get_xlim() == (9.5, 12.5)
    assert chmm.plot.states([1], [0], ax=Figure().subplots()).get_xlim() == (-0.5, 0.5)


@pytest.mark.parametrize("n", [1, 3, 500])
def test_posteriors(ax, n):
    chmm.plot.posteriors(np.full((3000, n), 1 / n), ax=ax)
    assert len(ax.collections) == (3 if n == 3 else 1)
    assert ax.get_xlim() == (-0.5, 2999.5)


def test_the_diagram_names_states_and_moves(ax):
    weather = chmm.MarkovChain([[0.9998, 0.0002], [1, 0]], states=["sun", "rain"])
    chmm.plot.transitions(weather, ax=ax)
    assert {text.get_text() for text in ax.texts} == {"sun", "rain", "0.9998", "0.0002", "1"}


def test_a_large_sparse_chain_is_a_small_image(ax):
    chmm.plot.transitions(chmm.MarkovChain(sparse.eye_array(100_000)), ax=ax)
    assert_allclose(ax.images[0].get_array(), np.eye(400))


@pytest.mark.parametrize("name", FAMILIES)
def test_the_states_add_up_to_the_histogram(ax, name):
    model = chain(FAMILIES[name].build())
    chmm.plot.emissions(model, model.sample([5000, 5000], seed=0).observations, ax=ax)
    heights, edges, _ = ax.patches[0].get_data()
    places, total = ax.lines[0].get_data()
    bins = np.searchsorted(edges, places) - 1
    means = np.bincount(bins, total) / np.bincount(bins)
    assert abs(means - heights) @ np.diff(edges) < 0.15


def test_symbols_label_their_bars(ax):
    chmm.plot.emissions(chain(chmm.Categorical(np.full((3, 4), 0.25), "ACGT")), "GATTACA", ax=ax)
    assert [label.get_text() for label in ax.get_xticklabels()] == list("ACGT")


def test_the_training_curve(ax):
    fit = chmm.baum_welch(MODEL, X, max_iter=3, tol=None)
    assert_allclose(chmm.plot.training(fit, ax=ax).lines[0].get_ydata(), fit.history)


@pytest.mark.parametrize("kind", ["qq", "histogram", "acf"])
def test_residuals_with_gaps_and_outliers(ax, kind):
    scores = MODEL.pseudo_residuals([np.r_[X, np.nan, 1e6], X[:5]])
    assert chmm.plot.residuals(scores, kind, ax=ax).has_data()


def test_autocorrelations_stay_within_sequences(ax):
    chmm.plot.residuals(chmm.Sequences([[1, 1], [-1, -1]]), "acf", ax=ax)
    assert [bar.get_height() for bar in ax.containers[0]] == [0.5]


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: chmm.plot.states(X, STATES[1:]), "x has 300 steps"),
        (lambda: chmm.plot.states([X, X], [STATES] * 2), "one at a time"),
        (lambda: chmm.plot.states([], []), "no steps"),
        (lambda: chmm.plot.states(X, STATES, names=["a"]), "names has 1"),
        (lambda: chmm.plot.posteriors(MODEL.log_forward(X)), "probabilities"),
        (lambda: chmm.plot.emissions(MODEL, X, column=1), "column is 1"),
        (lambda: chmm.plot.residuals(X, "pp"), "kind must be"),
    ],
)
def test_bad_input_is_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()


def test_a_missing_matplotlib_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        chmm.plot.training([1, 2])


def test_the_example_saves_its_picture(tmp_path):
    example, picture = Path(__file__).parents[1] / "examples/plot_regimes.py", tmp_path / "a.png"
    call = f"import runpy; runpy.run_path({str(example)!r})['main']({str(picture)!r})"
    run_python(call, MPLBACKEND="agg")
    assert picture.read_bytes().startswith(b"\x89PNG")
