"""Compare each operation of a model with the reference, for one sequence or for a batch."""

import numpy as np
from models import assert_logs, assert_probabilities

import chmm


def _each(x, result):
    """The result for each sequence, whether `x` is one array or a batch."""
    if isinstance(x, np.ndarray):
        return [result]
    assert isinstance(result, chmm.Sequences) or result.shape == (len(x),)
    return list(result)


def check_log_likelihood(model, x, references):
    assert_logs(_each(x, model.log_likelihood(x)), [r.log_likelihood for r in references])


def _table_check(name, assert_close):
    def check(model, x, references):
        for table, reference in zip(_each(x, getattr(model, name)(x)), references, strict=True):
            assert table.dtype == np.float64
            assert_close(table, getattr(reference, name))

    check.__name__ = f"check_{name}"
    return check


check_log_forward = _table_check("log_forward", assert_logs)
check_log_backward = _table_check("log_backward", assert_logs)
check_filter = _table_check("filter", assert_probabilities)
check_posteriors = _table_check("posteriors", assert_probabilities)
check_pair_posteriors = _table_check("pair_posteriors", assert_probabilities)


def check_viterbi(model, x, references):
    """Ties may break either way, so the path is judged by its score."""
    path = model.viterbi(x)
    assert_logs(_each(x, path.log_prob), [r.best_score for r in references])
    for states, reference in zip(_each(x, path.states), references, strict=True):
        assert states.dtype == np.int64
        assert states.shape == (reference.n_steps,)
        assert (states >= 0).all()
        assert_logs(reference.score(states), reference.best_score)


def check_viterbi_table(model, x, references):
    """Wherever delta is finite, psi must point to a state that attains it."""
    table = model.viterbi_table(x)
    tables = zip(_each(x, table.log_delta), _each(x, table.psi), references, strict=True)
    for log_delta, psi, reference in tables:
        expected = reference.log_delta
        assert_logs(log_delta, expected)
        assert psi.shape == expected.shape
        assert not psi[:1].any()
        t, j = np.nonzero(np.isfinite(expected[1:]))
        i = psi[t + 1, j]
        step = reference.log_transitions[i, j] + reference.log_emissions[t + 1, j]
        assert_logs(expected[t, i] + step, expected[t + 1, j])


def check_expected_counts(model, x, references):
    counts = model.expected_counts(x)
    moves = counts.transitions
    if hasattr(moves, "toarray"):
        moves = moves.toarray()
    assert_logs(counts.log_likelihood, sum(r.log_likelihood for r in references))
    assert_probabilities(counts.start, sum(r.posteriors[:1].sum(0) for r in references))
    assert_probabilities(counts.end, sum(r.posteriors[-1:].sum(0) for r in references))
    assert_probabilities(counts.occupancy, sum(r.posteriors.sum(0) for r in references))
    assert_probabilities(moves, sum(r.pair_posteriors.sum(0) for r in references))


CHECKS = (
    check_log_likelihood,
    check_log_forward,
    check_log_backward,
    check_filter,
    check_posteriors,
    check_pair_posteriors,
    check_expected_counts,
    check_viterbi,
    check_viterbi_table,
)


def check_everything(model, x, references):
    for check in CHECKS:
        check(model, x, references)


def check_em_step(parameters, sequences, references):
    """One Baum-Welch iteration gives the reference's expected counts, normalised by row."""
    fit = chmm.baum_welch(parameters.build(), sequences, max_iter=1, tol=None)
    assert_logs(fit.history[0], sum(r.log_likelihood for r in references))

    starts = sum(r.posteriors[:1].sum(0) for r in references)
    assert_probabilities(fit.model.start, starts / starts.sum())

    moves = sum(r.pair_posteriors.sum(0) for r in references)
    if parameters.end is None:
        _check_rows(fit.model.transitions, moves, parameters.transitions)
    else:
        ends = sum(r.posteriors[-1:].sum(0) for r in references)
        _check_rows(
            np.column_stack([fit.model.transitions, fit.model.end]),
            np.column_stack([moves, ends]),
            np.column_stack([parameters.transitions, parameters.end]),
        )

    symbols = np.concatenate(sequences)
    posteriors = np.concatenate([r.posteriors for r in references])
    emitted = [posteriors[symbols == k].sum(0) for k in range(parameters.probs.shape[1])]
    _check_rows(fit.model.emissions.probs, np.column_stack(emitted), parameters.probs)


def _check_rows(rows, counts, previous):
    # Counts are promised to an absolute 1e-9, which says little of a row with almost none.
    totals = counts.sum(axis=1)
    used = totals > 0.01
    assert_probabilities(rows[used], counts[used] / totals[used, None])
    assert_probabilities(rows.sum(axis=1), np.ones(len(rows)))
    assert not rows[previous == 0].any(), "training filled in a zero"
