"""Symbols and names in JSON, so that each comes back with its own type."""

from collections.abc import Iterable
from typing import Any

DEEPEST = 32  # tuples within tuples, or families within families


def field(record: Any, key: str, *kinds: type | None) -> Any:
    """An entry of a file's description, of one of these types. None allows null."""
    if type(record) is not dict or key not in record:
        raise ValueError(f"its description lacks {key!r}")
    value = record[key]
    if (None if value is None else type(value)) not in kinds:
        raise ValueError(f"its {key!r} cannot be {value!r:.80}")
    return value


def written(argument: str, items: Iterable[Any] | None) -> list[Any] | None:
    if items is None:
        return None
    return [_written(item, argument, number, 0) for number, item in enumerate(items)]


def _written(item: Any, argument: str, number: int, depth: int) -> Any:
    kind = type(item)
    if kind is str or kind is bool:
        return item
    if kind is int:
        return item if abs(item) <= 2**53 else {"int": hex(item)}
    if kind is float or kind is bytes:
        return {kind.__name__: item.hex()}
    if kind is tuple and depth < DEEPEST:
        return [_written(part, argument, number, depth + 1) for part in item]
    raise TypeError(
        f"{argument}[{number}] holds {item!r:.80}, of type {kind.__name__}, but a file takes only "
        f"str, bytes, int, float, bool, and tuples of these up to {DEEPEST} deep"
    )


def read(items: list[Any] | None) -> tuple[Any, ...] | None:
    return None if items is None else tuple(_read(item, 0) for item in items)


def _read(item: Any, depth: int) -> Any:
    match item:
        case str() | int():
            return item
        case list() if depth < DEEPEST:
            return tuple(_read(part, depth + 1) for part in item)
        case {"int": str(digits)}:
            return int(digits, 16)
        case {"float": str(digits)}:
            return float.fromhex(digits)
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
    raise ValueError(f"{item!r:.80} is not a symbol or a name")
