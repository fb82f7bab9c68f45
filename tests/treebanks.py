"""Tagged sentences for the tagger's tests: an invented language, and real files."""

import numpy as np

SUFFIXES = {"NOUN": "ung", "VERB": "ize", "ADJ": "ish"}


def invented(n_sentences, seed):
    """Open classes have suffixes, names are capitalised, and "run" is a noun or a verb."""
    rng = np.random.default_rng(seed)

    def word(tag):
        stem = "".join(rng.choice(list("bdfgklmaeiou"), rng.integers(2, 5)))
        if tag in ("NOUN", "VERB") and rng.random() < 0.2:
            return "run", tag
        return stem.title() if tag == "NAME" else stem + SUFFIXES[tag], tag

    def phrase():
        if rng.random() < 0.3:
            return [word("NAME")]
        if rng.random() < 0.5:
            return [("a", "DET"), word("ADJ"), word("NOUN")]
        return [("the", "DET"), word("NOUN")]

    return [[*phrase(), word("VERB"), *phrase(), (".", "END")] for _ in range(n_sentences)]


def read(data, name):
    blocks = (data / "tagging" / f"{name}.tsv").read_text("utf-8").strip("\n").split("\n\n")
    return [[tuple(line.split("\t")) for line in block.split("\n")] for block in blocks]


def words_of(sentences):
    return [[word for word, _ in sentence] for sentence in sentences]


def accuracy(tagger, sentences):
    found = np.concatenate(tagger.tag_many(words_of(sentences)))
    return 100 * np.mean(found == [tag for sentence in sentences for _, tag in sentence])
