"""`chmm.sklearn` as an estimator: attributes, inputs and scikit-learn's tools."""

import copy
import pickle

import numpy as np
import pytest
from estimators import KINDS, LENGTHS, TYPES, D, N, estimator, observations, parameters
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from processes import run_python
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import chmm
from chmm.sklearn import GMMHMM, CategoricalHMM, ConvergenceMonitor, GaussianHMM, MultinomialHMM


def test_it_loads_on_use_and_says_what_to_install():
    printed = run_python("""
        import sys, chmm
        assert "sklearn" not in sys.modules
        sys.modules["sklearn"] = None
        try:
            chmm.sklearn
        except ImportError as error:
            print(error)
        del sys.modules["sklearn"]
        chmm.sklearn.GaussianHMM(2)
    """)
    assert "pip install scikit-learn" in printed


@pytest.mark.parametrize("kind", KINDS)
def test_edits_in_place_are_seen(kind):
    x, model = observations(kind)[:20], estimator(kind)
    assert model.to_hmm() is model.to_hmm()
    for name, values in parameters(model).items():
        before = model.score(x)
        if name == "covars_":
            values *= 2
        else:
            values[...] = np.roll(values, 1, axis=-1)
        fresh = estimator(kind)
        for other, array in parameters(model).items():
            setattr(fresh, other, array.tolist())
        assert model.score(x) == fresh.score(x) != before


def test_edits_to_lists_views_and_settings_are_seen():
    x, model = observations("Gaussian diag"), estimator("Gaussian diag")
    model.startprob_, model.means_ = [1, 0, 0], np.asfortranarray(model.means_, np.float32)
    scores = {model.score(x)}
    model.startprob_.reverse()
    scores.add(model.score(x))
    model.means_[1, 2] += 1
    assert len(scores | {model.score(x)}) == 3
    model.covars_[1, 0, 2] = 0.1
    with pytest.raises(ValueError, match=r"covars_\[1, 0, 2\] is 0.1.*off the diagonal"):
        model.score(x)
    model.covars_[1, 2, 0] = 0.1
    model.set_params(covariance_type="full").score(x)
    with pytest.raises(ValueError, match=r"startprob_ has shape \(3,\)"):
        model.set_params(n_components=2).score(x)


@pytest.mark.parametrize("kind", KINDS)
def test_clone_pickle_and_refit(kind, caplog):
    x = observations(kind)
    model = clone(estimator(kind))
    model.set_params(init_params=model.params, n_iter=2, tol=None)
    arguments = model.get_params()
    with pytest.raises(NotFittedError, match="startprob_"):
        model.predict(x)
    first = copy.deepcopy(parameters(model.fit(x, LENGTHS)))
    assert model.get_params() == arguments
    assert pickle.loads(pickle.dumps(model)).score(x) == model.score(x)
    assert_equal(parameters(model.fit(x, LENGTHS)), first)
    assert not caplog.records
    wider = x + 2 if kind == "Categorical" else np.column_stack((x, x[:, 0] * 0, x[:, 1] * 0))
    assert model.set_params(n_components=2).fit(wider).n_features == D + 2
    assert model.sample(5)[0].shape == (5, wider.shape[1])


def test_pipelines_and_searches():
    x = observations("Gaussian diag")
    pipeline = make_pipeline(StandardScaler(), GaussianHMM(N, tol=None))
    assert pipeline.fit(x, gaussianhmm__lengths=LENGTHS).predict_proba(x).shape == (len(x), N)
    search = GridSearchCV(pipeline, {"gaussianhmm__n_components": [1, N]}, cv=2).fit(x)
    assert search.best_params_ == {"gaussianhmm__n_components": N}
    assert repr(CategoricalHMM(2)) == "CategoricalHMM(n_components=2)"


@pytest.mark.parametrize("kind", ["Categorical", "Gaussian full"])
def test_every_form_of_input_gives_one_answer(kind):
    x, model = observations(kind), estimator(kind)
    pieces = np.split(x, np.cumsum(LENGTHS)[:-1])
    forms = [
        (pieces,),
        (chmm.Sequences(pieces),),
        ([piece.tolist() for piece in pieces],),
        (x.tolist(), LENGTHS),
        (list(x), [0, *LENGTHS]),
        (np.asfortranarray(x.squeeze()), np.array(LENGTHS)),
    ]
    trained = estimator(kind, tol=None).fit(x, LENGTHS)
    for form in forms:
        assert_equal(model.decode(*form), model.decode(x, LENGTHS))
        assert_allclose(estimator(kind, tol=None).fit(*form).transmat_, trained.transmat_)
    assert model.score(x.tolist()) == model.score(list(x)) == model.score(x, len(x))
    with pytest.raises(ValueError, match="no lengths"):
        model.score(pieces, LENGTHS)


def test_flat_arrays_of_one_length():
    x, model = observations("Categorical")[:, 0], estimator("Categorical")
    assert model.score([x[:200], x[200:]]) == model.score(x, [200, 200])
    assert model.score(x[None]) == model.score(x)
    with pytest.raises(ValueError, match="Sequences"):
        GaussianHMM(2).fit([x[:200], x[200:]])


def test_named_columns_are_matched():
    table = pytest.importorskip("pandas").DataFrame(
        observations("Gaussian diag"), columns=[*"abcd"]
    )
    model = estimator("Gaussian diag", tol=None).fit(table, [90, 310])
    mixed = estimator("Gaussian diag", tol=None).fit([table[:90], table[90:][[*"dcba"]]])
    assert_allclose(mixed.means_, model.means_)
    states = model.predict(table[[*"dcba"]].astype("Float64"))
    assert type(states) is np.ndarray
    assert_array_equal(states, model.predict(table.to_numpy()))
    with pytest.raises(ValueError, match="'a'"):
        model.score(table.rename(columns={"a": "z"}))


@pytest.mark.parametrize("seed", [int, np.random.default_rng, np.random.RandomState])
def test_seeds(seed):
    model = estimator("Gaussian diag")
    x, states = model.sample(50, seed(3), currstate=2)
    assert states[0] == 2
    assert_array_equal(x, model.set_params(random_state=seed(3)).sample(50, currstate=2)[0])
    assert not np.array_equal(x, model.sample(50, seed(4), currstate=2)[0])
    fits = [GaussianHMM(2, random_state=seed(3), tol=None).fit(x) for _ in range(2)]
    assert_equal(*map(parameters, fits))


def test_the_monitor(capsys):
    class Impatient(ConvergenceMonitor):
        @property
        def converged(self):
            return self.iter == 2

    x, model = observations("Poisson"), estimator("Poisson")
    model.set_params(n_iter=500, tol=1e-6).fit(x)
    assert model.monitor_.converged
    assert 10 < model.monitor_.iter == len(model.monitor_.history) < 500
    assert not capsys.readouterr().err
    model.monitor_ = Impatient(1, 500, verbose=True)
    assert model.fit(x).fit(x).monitor_.iter == 2
    assert len(capsys.readouterr().err.splitlines()) == 4


@pytest.mark.parametrize("family", [GaussianHMM, GMMHMM])
@pytest.mark.parametrize("kind", TYPES)
def test_min_covar_holds_at_every_step(family, kind):
    x = observations("Gaussian full") / 100
    model = family(2, covariance_type=kind, min_covar=0.5, tol=None)
    for n_iter, init_params in (0, "stmcw"), (3, "stmcw"), (0, "c"), (1, ""):
        model.set_params(n_iter=n_iter, init_params=init_params).fit(x)
        found = model.to_hmm().emissions.covariances
        assert_allclose(np.linalg.eigvalsh(found) if kind in ("full", "tied") else found, 0.5)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GaussianHMM(0), "n_components must be at least 1"),
        (GaussianHMM(2, "diagonal"), "covariance_type must be one of"),
        (GaussianHMM(2, params="stx"), "params takes the letters 'stmc'"),
        (GaussianHMM(2, min_covar=-1), "min_covar"),
        (GaussianHMM(2, transmat_prior=np.ones(3)), r"transmat_prior has shape \(3,\)"),
        (GaussianHMM(2, tol="small"), "tol must be"),
        (GMMHMM(2, n_mix=0), "n_mix must be at least 1"),
        (GMMHMM(2, weights_prior=0.5), "weights_prior is 0.5"),
        (MultinomialHMM(2, n_trials=6), "row 0 of X sums to 7"),
        (CategoricalHMM(2), "takes 1 column"),
    ],
)
def test_bad_arguments_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(observations("Multinomial"))
    assert not parameters(model)
