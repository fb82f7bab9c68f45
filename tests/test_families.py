"""What every emission family must do. The families are listed in families.py."""

import pickle

import numpy as np
import pytest
from checks import check_everything
from families import FAMILIES
from models import assert_logs
from reference import Reference

import chmm

START = np.array([0.5, 0.3, 0.2])
MOVES = np.array([[0.9, 0.06, 0.04], [0.05, 0.85, 0.1], [0.1, 0.1, 0.8]])


@pytest.fixture(params=FAMILIES)
def entry(request):
    return FAMILIES[request.param]


def chain(family):
    return chmm.HMM(START, MOVES, family)


def draw(entry, n_steps, missing=0.0, seed=0):
    x, states = chain(entry.build()).sample(n_steps, seed=seed)
    if missing:
        x = np.where(np.random.default_rng(seed + 1).random(x.shape) < missing, np.nan, x)
    return x, states


def oracle(entry, family, x):
    return entry.log_density(family, np.asarray(x, float).reshape(len(x), family.n_columns))


def statistics_of(family, x):
    return chain(family).expected_counts(x).emissions


def rough(entry):
    """The family as fitted to little data: near the truth, but not at it."""
    family = entry.build()
    return family.updated(statistics_of(family, draw(entry, 400, seed=7)[0]))


def assert_same(family, other, tolerance=0.0):
    assert type(family) is type(other)
    assert family.parameters.keys() == other.parameters.keys()
    for name, values in family.parameters.items():
        np.testing.assert_allclose(values, other.parameters[name], tolerance, tolerance, True, name)


@pytest.mark.parametrize("missing", [0, 0.3])
def test_densities(entry, simd, missing):
    family, (x, _) = entry.build(), draw(entry, 700, missing)
    # A family in NumPy is reached through a model, which takes the missing rows out.
    first = chain(family).log_forward(chmm.Sequences(x, np.ones(len(x), int))).values
    assert_logs(first, oracle(entry, family, x) + np.log(START))
    if not missing:
        assert_logs(family.log_density(x), oracle(entry, family, x))


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("lengths", [[150], [40, 0, 1, 17, *range(2, 20)]], ids=["one", "many"])
def test_operations(entry, lengths, missing):
    family = entry.build()
    x = chmm.Sequences(draw(entry, sum(lengths), missing)[0], lengths)
    logs = chmm.Sequences(oracle(entry, family, x.values), lengths)
    references = [Reference(START, MOVES, table) for table in logs]
    check_everything(chain(family), x if len(x) > 1 else x[0], references)


def test_statistics_agree_across_instruction_sets_and_add_up(entry, simd):
    x = chmm.Sequences(draw(entry, 900, 0.1)[0], [30] * 30)
    family = entry.build()
    together = family.updated(statistics_of(family, x))
    chmm._simd.use(chmm._simd.available()[-1])
    assert_same(together, family.updated(sum(statistics_of(family, one) for one in x)), 1e-8)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_fitting_recovers_the_parameters(entry, missing):
    truth, (x, _) = entry.build(), draw(entry, 30_000, missing)
    fit = chmm.baum_welch(chain(rough(entry)), x, max_iter=25, tol=None)
    assert_same(fit.model.emissions, truth, entry.tolerance)
    assert fit.log_likelihood > chain(truth).log_likelihood(x) - 1


@pytest.mark.parametrize("missing", [0, 0.2])
def test_supervised_fit_is_at_least_as_likely_as_the_truth(entry, missing):
    truth, (x, states) = entry.build(), draw(entry, 3000, missing)
    fitted = chmm.fit_supervised(x, states, type(truth), **entry.options).emissions
    steps = np.arange(len(x))
    found, true = (oracle(entry, family, x)[steps, states].sum() for family in (fitted, truth))
    assert true < found < true + 3 * entry.n_parameters + 10


def frozen_sets(entry):
    names = list(entry.build().parameters)
    singles = [(name,) for name in names] if entry.freezes_singly and len(names) > 1 else []
    return [(), *singles, tuple(names)]


@pytest.mark.parametrize("with_prior", [False, True])
def test_em_never_lowers_its_objective(entry, with_prior):
    prior = entry.prior if with_prior else None
    x, _ = draw(entry, 300, 0.15)
    for frozen in frozen_sets(entry):
        first = family = rough(entry)
        objectives = []
        for _ in range(8):
            counts = chain(family).expected_counts(x)
            objectives.append(counts.log_likelihood + (family.log_prior(prior) if prior else 0))
            family = family.updated(counts.emissions, prior, frozen)
        assert np.diff(objectives).min() > -1e-8, frozen
        assert (objectives[-1] > objectives[0]) == (len(frozen) < len(first.parameters))
        for name in frozen:
            np.testing.assert_array_equal(family.parameters[name], first.parameters[name])


@pytest.mark.parametrize("with_prior", [False, True])
def test_em_stops_only_where_the_objective_is_flat(entry, with_prior):
    """Moving a little towards or away from another valid family gains nothing."""
    prior = entry.prior if with_prior else None
    x, _ = draw(entry, 600, 0.1)

    def objective(family):
        return chain(family).log_likelihood(x) + (family.log_prior(prior) if prior else 0)

    for frozen in frozen_sets(entry):
        family, other = entry.build(), rough(entry)
        for _ in range(40):
            before = objective(family)
            for _ in range(10):
                family = family.updated(statistics_of(family, x), prior, frozen)
            if objective(family) < before + 1e-7:
                break
        for name in set(family.parameters) - set(frozen):
            here = family.parameters[name]
            way = other.parameters[name] - here
            # No value moves by more than a hundredth of itself, so each stays valid.
            way /= max(1, np.max(np.abs(way[here != 0] / here[here != 0]), initial=0))
            for step in (-0.01, 0.01):
                moved = {**family.parameters, name: here + step * way}
                nearby = family.from_parameters(moved, family.options)
                assert objective(nearby) < objective(family) + 1e-4, (frozen, name)


def test_recentred_statistics_give_the_same_update(entry):
    source, target = entry.build(), rough(entry)
    statistics = statistics_of(source, draw(entry, 500)[0])
    moved = target.updated(target.recentred(statistics, source))
    assert_same(moved, source.updated(statistics), 1e-8)


def test_an_idle_state_keeps_its_parameters(entry):
    family = entry.build()
    model = chmm.HMM([0.5, 0.5, 0], [[0.9, 0.1, 0], [0.1, 0.9, 0], [0.3, 0.3, 0.4]], family)
    fitted = chmm.baum_welch(model, model.sample(300, seed=0)[0], max_iter=2, tol=None).model
    for name, values in family.parameters.items():
        # A parameter that the states share has to move.
        if not np.array_equal(values[2], values[0]):
            np.testing.assert_array_equal(fitted.emissions.parameters[name][2], values[2])


def test_wholly_missing_data_changes_nothing(entry):
    family, (x, _) = entry.build(), draw(entry, 50)
    counts = chain(family).expected_counts(np.full(x.shape, np.nan))
    assert_logs(counts.log_likelihood, 0)
    assert_same(family.updated(counts.emissions), family, 1e-12)


def test_every_way_to_be_missing(entry):
    model, (x, _) = chain(entry.build()), draw(entry, 60, 0.2)
    expected = model.log_likelihood(x)
    masked = np.ma.array(np.where(np.isnan(x), -7, x), mask=np.isnan(x))
    assert model.log_likelihood(masked) == expected
    assert model.log_likelihood(np.where(np.isnan(x), None, x)) == expected


def test_constant_data_gives_a_valid_model(entry):
    x = np.repeat(draw(entry, 1)[0], 40, axis=0)
    fit = chmm.baum_welch(chain(entry.build()), x, max_iter=5, tol=None)
    assert np.isfinite(fit.history).all()
    assert all(np.isfinite(values).all() for values in fit.model.emissions.parameters.values())


def test_free_parameters(entry):
    family = entry.build()
    assert family.n_parameters == entry.n_parameters
    assert chain(family).n_parameters == entry.n_parameters + 8
    assert not family.collapsed


def test_dtype_and_layout_do_not_matter(entry):
    model, (x, _) = chain(entry.build()), draw(entry, 300)
    narrow = x.astype(np.float32)
    expected = chmm.baum_welch(model, narrow.astype(float), max_iter=2, tol=None).model.emissions
    forms = [narrow, np.asfortranarray(narrow), narrow.astype(">f8")]
    for form in forms + [x.astype(np.int16), x] * (x.dtype.kind == "i"):
        assert_same(chmm.baum_welch(model, form, max_iter=2, tol=None).model.emissions, expected)


@pytest.mark.parametrize("unit", [2e-9, 1e12])
@pytest.mark.parametrize("name", [name for name, entry in FAMILIES.items() if entry.units])
def test_units_do_not_matter(name, unit):
    entry = FAMILIES[name]

    def converted(family, factor):
        parameters = {n: v * factor ** entry.units.get(n, 0) for n, v in family.parameters.items()}
        return family.from_parameters(parameters, family.options)

    x, _ = draw(entry, 500, 0.1)
    plain = chmm.baum_welch(chain(entry.build()), x, max_iter=5, tol=None)
    scaled = chmm.baum_welch(chain(converted(entry.build(), unit)), x * unit, max_iter=5, tol=None)
    assert_same(converted(scaled.model.emissions, 1 / unit), plain.model.emissions, 1e-7)


def test_rebuilding_and_pickling_are_exact(entry):
    family, (x, _) = rough(entry), draw(entry, 100, seed=7)
    rebuilt = type(family).from_parameters(family.parameters, family.options)
    for copy in (rebuilt, pickle.loads(pickle.dumps(family))):
        assert_same(copy, family)
        assert copy.options == family.options
        assert chain(copy).log_likelihood(x) == chain(family).log_likelihood(x)
    assert type(family).__name__ in repr(family)


def test_threads_do_not_change_the_bits(entry):
    model, (x, _) = chain(entry.build()), draw(entry, 60_000, 0.01)
    one, two = (model.expected_counts(x, threads=threads) for threads in (1, 2))
    assert one.log_likelihood == two.log_likelihood
    np.testing.assert_array_equal(one.emissions, two.emissions)


def test_values_outside_the_support_name_their_row(entry):
    family = entry.build()
    for value in (np.inf, -np.inf, *entry.outside):
        x, _ = draw(entry, 90)
        x = x.astype(float)
        x.reshape(90, -1)[57, 0] = value
        with pytest.raises(ValueError, match="row 57 is"):
            chain(family).log_likelihood(x)
        with pytest.raises(ValueError, match="row 7 of sequence 1 is"):
            chain(family).posteriors(chmm.Sequences(x, [50, 40]))


def test_the_wrong_columns_are_an_error(entry):
    family = entry.build()
    with pytest.raises(ValueError, match=f"takes {family.n_columns} column"):
        chain(family).log_likelihood(np.ones((5, family.n_columns + 1)))


def test_an_unknown_prior_is_an_error(entry):
    family = entry.build()
    with pytest.raises(ValueError, match=r"nonsense|no prior"):
        family.updated(statistics_of(family, draw(entry, 20)[0]), {"nonsense": 1})


@pytest.mark.filterwarnings("ignore:Setting the shape:DeprecationWarning")
def test_nothing_can_be_changed(entry):
    family = entry.build()
    for member in getattr(family, "families", [family]):
        if type(member).__module__.startswith("chmm."):
            with pytest.raises(AttributeError, match="immutable"):
                member.stray = 1
            for name, values in member.parameters.items():
                shape = values.shape
                values.shape = getattr(member, name).shape = (1, *shape)
                assert member.parameters[name].shape == getattr(member, name).shape == shape
                assert not values.flags.writeable
