"""The hidden states: one for each tag, and more where a tag's words differ in their company.

"to" and "of" may both be adpositions, and yet have different neighbours. A state of its own
lets such a word inform the tags around it, at far less cost than a second-order chain.
"""

from types import EllipsisType
from typing import NamedTuple

import numpy as np

from chmm._engine.spelling import are_capitalised
from chmm._tagger.corpus import Corpus, numbered, tally
from chmm._typing import Array, Floats, Ints

MOST_CANDIDATES = 400
MOST_SPLITS = 47  # more would gain a little accuracy, and lose more speed
LEAST_GAIN = 2.0  # in log-likelihood
SHRINKAGE = 20.0  # tokens: how much a tag's usual neighbours weigh against a split's own

# A tag and its words, in lower case. None stands for any other capitalised word.
Split = tuple[int, list[str | None]]


class States(NamedTuple):
    """The plain states come first, in the order of their tags, and then the splits."""

    n_tags: int
    splits: list[Split]

    @property
    def tags(self) -> Ints:
        return np.array([*range(self.n_tags), *(tag for tag, _ in self.splits)], dtype=np.int64)

    def open(self) -> Ints:
        """The state of an ordinary word, by whether it is capitalised and by its tag."""
        table = np.tile(np.arange(self.n_tags, dtype=np.int64), (2, 1))
        for state, (tag, forms) in enumerate(self.splits, self.n_tags):
            if None in forms:
                table[1, tag] = state
        return table

    def of(self, words: list[str], numbers: Ints, tags: Ints) -> Ints:
        """The state of each word `words[number]` when it has the given tag."""
        listed = dict.fromkeys(form for _, forms in self.splits for form in forms)
        rows = {form: row for row, form in enumerate(listed, 1)}
        own = np.zeros((len(rows) + 1, self.n_tags), dtype=np.int64)
        for state, (tag, forms) in enumerate(self.splits, self.n_tags):
            own[[rows[form] for form in forms], tag] = state
        found = own[np.array([rows.get(word.lower(), 0) for word in words])[numbers], tags]
        ordinary = self.open()[are_capitalised(words)[numbers].astype(np.intp), tags]
        states: Ints = np.where(found, found, ordinary)
        return states


def choose_states(corpus: Corpus) -> States:
    """Split off the words that most gain by it, then merge the likest until few are left."""
    states = _candidates(corpus)
    n_tags, tags = states.n_tags, states.tags
    path = states.of(corpus.words, corpus.token_words, corpus.token_tags)
    sides = corpus.moves(corpus.token_tags, n_tags)
    company = np.stack([_crossed(path, side, len(tags), n_tags + 1) for side in sides], axis=1)

    losses = np.full((len(tags), len(tags)), np.inf)

    def compare(state: int) -> None:
        others = np.flatnonzero(tags == tags[state])
        others = others[others != state]
        apart = _fit(company[others]) + _fit(company[[state]])
        losses[state, others] = losses[others, state] = apart - _fit(
            company[others] + company[state]
        )

    splits = dict(enumerate(states.splits, n_tags))
    for state in splits:
        compare(state)
    while len(splits) > MOST_SPLITS:
        kept, gone = sorted(divmod(n_tags * len(tags) + int(losses[n_tags:].argmin()), len(tags)))
        _, forms = splits.pop(gone)
        if kept in splits:
            splits[kept][1].extend(forms)
        company[kept] += company[gone]
        tags[gone] = -1
        losses[gone] = losses[:, gone] = np.inf
        compare(kept)
    return States(n_tags, list(splits.values()))


def _crossed(rows: Ints, columns: Ints, n_rows: int, n_columns: int) -> Floats:
    """How often each row goes with each column."""
    counts = np.bincount(rows * n_columns + columns, minlength=n_rows * n_columns)
    return counts.reshape(n_rows, n_columns).astype(np.float64)


def _fit(company: Floats) -> Floats:
    """For each state, the log-likelihood of its neighbours under their own frequencies."""
    shares = company / np.maximum(company.sum(axis=2, keepdims=True), 1)
    fit: Floats = (company * np.log(np.where(company > 0, shares, 1))).sum(axis=(1, 2))
    return fit


def _candidates(corpus: Corpus) -> States:
    n_tags, tags = len(corpus.tags), corpus.token_tags
    forms, word_forms = numbered([word.lower() for word in corpus.words])
    capitalised = are_capitalised(corpus.words)[corpus.token_words]
    by_form, form_gains = _gains(corpus, word_forms[corpus.token_words] * n_tags + tags, ...)
    by_case, case_gains = _gains(corpus, tags, capitalised)
    gains = np.concatenate((form_gains, case_gains))
    best = np.argsort(-gains, kind="stable")[:MOST_CANDIDATES]
    splits: list[Split] = []
    for k in best[gains[best] > LEAST_GAIN].tolist():
        if k < len(by_form):
            form, tag = divmod(int(by_form[k]), n_tags)
            splits.append((tag, [forms[form]]))
        else:
            splits.append((int(by_case[k - len(by_form)]), [None]))
    return States(n_tags, splits)


def _gains(corpus: Corpus, keys: Ints, tokens: Array | EllipsisType) -> tuple[Ints, Floats]:
    """The distinct keys of the chosen tokens, and their gains. A key's remainder is its tag."""
    n_tags = len(corpus.tags)
    groups, members, sizes = np.unique(keys[tokens], return_inverse=True, return_counts=True)
    gains = np.zeros(len(groups))
    for neighbours in corpus.moves(corpus.token_tags, n_tags):
        usual = _crossed(corpus.token_tags, neighbours, n_tags, n_tags + 1)
        usual /= usual.sum(axis=1, keepdims=True)
        group, neighbour, count = tally(members, neighbours[tokens]).T
        expected = usual[groups[group] % n_tags, neighbour]
        # Each token is left out of its own estimate, so that chance gains nothing.
        held_out = (count - 1 + SHRINKAGE * expected) / (sizes[group] - 1 + SHRINKAGE)
        gains += np.bincount(group, count * np.log(held_out / expected), len(groups))
    return groups, gains
