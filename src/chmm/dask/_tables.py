"""A Dask DataFrame with a row for each step and an id for each sequence."""

from collections.abc import Callable
from functools import partial
from numbers import Number
from typing import Any

import numpy as np

from chmm import _optional
from chmm._frames import for_pandas
from chmm._results import Path
from chmm._sequences import Sequences
from chmm._training.data import Data
from chmm.dask._bags import bags, dask
from chmm.dask._partition import Partition

pd = _optional.require("pandas", "chmm.dask")

HASH, POSITION = "_chmm_hash", "_chmm_position"
ROW_BITS = 40

Call = Callable[[Sequences], Any]


class LongTable:
    """The arguments are those of `Partitions`."""

    def __init__(
        self,
        table: Any,
        by: Any,
        columns: Any,
        order: Any,
        labels: Any = None,
        weights: Any = None,
    ) -> None:
        if by is None:
            raise TypeError("for a DataFrame, by= must name the column that holds the ids")
        keys = by if isinstance(by, list) else [by]
        for argument, name in (("labels", labels), ("weights", weights)):
            if name is not None and not (isinstance(name, str | int) and name in table.columns):
                raise ValueError(f"{argument} must name a column of the table, not {name!r:.80}")
        if columns is None:
            columns = [c for c in table.columns if c not in (*keys, order, labels, weights)]
        self._table, self._keys = table, keys
        self._read = partial(_read, keys, columns, order, labels, weights)
        self._needed = {*keys, *(columns if isinstance(columns, list) else [columns])}
        self._needed |= {order, labels, weights}
        self._read(table._meta)  # finds a wrong name before any work is done

    def partitions(self) -> Any:
        """A bag with a `Partition` in place of each partition that has any sequences."""
        parts = self._whole(narrow=True).to_delayed()
        pack = dask.delayed(partial(_packed, self._read))
        return bags.from_delayed([pack(number, part) for number, part in enumerate(parts)])

    def per_sequence(self, call: Call) -> Any:
        return self._mapped(self._whole(narrow=True), partial(_scores, call)).clear_divisions()

    def per_step(self, call: Call) -> Any:
        return self._mapped(self._whole(narrow=False), partial(_beside_rows, call))

    def paths(self, call: Call) -> Path[Any, Any]:
        states = self.per_step(partial(_field, call, "states"))
        return Path(states, self.per_sequence(partial(_field, call, "log_prob")))

    def _mapped(self, table: Any, result: Callable[[Any, Data], Any]) -> Any:
        # Trying the empty table gives the result's types, and finds a wrong column at once.
        apply = partial(_applied, self._read, result)
        return table.map_partitions(apply, meta=apply(table._meta), enforce_metadata=False)

    def _whole(self, narrow: bool) -> Any:
        """The table with all the rows of an id in one partition, in the order that they had."""
        table, keys = self._table, self._keys
        if narrow:
            table = table[[name for name in table.columns if name in self._needed]]
        by_index = table.index.name in keys and table.index.name not in table.columns
        if table.npartitions == 1 or (by_index and table.known_divisions):
            return table
        marked = table.map_partitions(_marked, keys, meta=_marked(table._meta, keys))
        return marked.shuffle(HASH).map_partitions(_unmarked, meta=table._meta)


def _marked(part: Any, keys: list[Any], partition_info: Any = None) -> Any:
    """With each row's position in the whole table, which a shuffle loses, and a hash of its id."""
    number = partition_info["number"] if partition_info else 0
    hashes = np.zeros(len(part), np.uint64)
    for key in keys:
        codes, ids = for_pandas.factorized(for_pandas.column(part, key))
        if (codes < 0).any():
            row = np.argmax(codes < 0)
            raise ValueError(f"column {key!r} has no id in row {row} of partition {number}")
        # Equal ids must meet even if partitions hold them in different types, like 1 and 1.0.
        texts = np.array([str(hash(i) if isinstance(i, Number) else i) for i in ids], dtype=object)
        hashes = hashes * np.uint64(31) + pd.util.hash_array(texts, categorize=False).take(codes)
    return part.assign(**{HASH: hashes, POSITION: np.arange(len(part)) + (number << ROW_BITS)})


def _unmarked(part: Any) -> Any:
    rows = np.argsort(part[POSITION].to_numpy(), kind="stable")
    return part.drop(columns=[HASH, POSITION]).take(rows)


def _read(keys: list[Any], columns: Any, order: Any, labels: Any, weights: Any, part: Any) -> Data:
    x = Sequences.from_table(part, keys, columns, order)
    return Data(
        x,
        None if labels is None else part[labels],
        None if weights is None else _one_each(Sequences.from_table(part, keys, weights), weights),
    )


def _one_each(weights: Sequences, name: Any) -> Any:
    values, lengths = weights.values, weights.lengths
    firsts = values[np.cumsum(lengths) - lengths]
    wrong = values != np.repeat(firsts, lengths)
    wrong |= ~((values >= 0) & (values < np.inf))
    if wrong.any():
        sequence = int(np.searchsorted(np.cumsum(lengths), np.argmax(wrong), side="right"))
        raise ValueError(
            f"column {name!r} must hold one finite, non-negative weight for all the rows of an id, "
            f"but id {(weights.ids or [])[sequence]!r} has {np.unique(weights[sequence])[:5]}"
        )
    return firsts


def _packed(read: Callable[[Any], Data], number: int, part: Any) -> list[Partition]:
    return [Partition(number, read(part))] if len(part) else []


def _applied(read: Callable[[Any], Data], result: Callable[[Any, Data], Any], part: Any) -> Any:
    return Partition(0, read(part)).visit(lambda number, data: result(part, data))


def _field(call: Call, name: str, x: Sequences) -> Any:
    return getattr(call(x), name)


def _scores(call: Call, part: Any, data: Data) -> Any:
    return call(data.x)


def _beside_rows(call: Call, part: Any, data: Data) -> Any:
    """Results join their rows here, as a Dask index seldom tells rows apart."""
    result = pd.DataFrame(call(data.x).to_table())
    added = {
        name if isinstance(name, str) else f"state_{name}": column.array
        for name, column in result.items()
    }
    if taken := [name for name in added if name in part.columns]:
        raise ValueError(
            f"the result adds a column {taken[0]!r}, so rename or drop the table's own"
        )
    return part.assign(**added)
