"""NumPy's basic indexing, as an ascending range of each axis."""

import itertools
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from types import EllipsisType
from typing import SupportsIndex, TypeAlias

Item: TypeAlias = SupportsIndex | slice | EllipsisType | None
Key: TypeAlias = Item | tuple[Item, ...]


@dataclass(frozen=True)
class Selection:
    ranges: tuple[range, ...]
    finish: tuple[Item, ...]
    """Turns an array of the ranges' lengths into the result: it drops, adds and reverses axes."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(each) for each in self.ranges)

    def pieces(
        self, spans: tuple[int, ...]
    ) -> Iterator[tuple[tuple[slice, ...], tuple[range, ...]]]:
        """Cuts each axis that has a step at multiples of its span, so that gaps stay small.

        Yields where a piece goes in the result, and its ranges.
        """
        cuts = [list(_cut(each, span)) for each, span in zip(self.ranges, spans, strict=True)]
        for piece in itertools.product(*cuts):
            yield piece, tuple(each[part] for each, part in zip(self.ranges, piece, strict=True))


def _cut(indices: range, span: int) -> Iterator[slice]:
    first = 0
    while first < len(indices):
        in_span = (span - 1 - indices[first] % span) // indices.step + 1
        count = len(indices) if indices.step == 1 else in_span
        yield slice(first, first + count)
        first += count


def _position(item: SupportsIndex, axis: int, extent: int) -> int:
    try:
        if isinstance(item, bool):
            raise TypeError
        index = operator.index(item)
    except TypeError:
        raise IndexError(f"{item!r} is not an integer, a slice, ... or None") from None
    if not -extent <= index < extent:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")
    return index % extent


def select(key: Key, shape: tuple[int, ...]) -> Selection:
    items = key if isinstance(key, tuple) else (key,)
    named = sum(item is not None and item is not Ellipsis for item in items)
    if named > len(shape):
        raise IndexError(f"too many indices: {named} for an array of rank {len(shape)}")
    if sum(item is Ellipsis for item in items) > 1:
        raise IndexError("an index can only have a single ellipsis")
    ranges: list[range] = []
    finish: list[Item] = []
    for item in items:
        axis = len(ranges)
        if item is None or isinstance(item, EllipsisType):
            skipped = 0 if item is None else len(shape) - named
            ranges += map(range, shape[axis : axis + skipped])
            finish.append(item)
        elif isinstance(item, slice):
            indices = range(shape[axis])[item]
            ranges.append(indices if indices.step > 0 else indices[::-1])
            finish.append(slice(None, None, 1 if indices.step > 0 else -1))
        else:
            index = _position(item, axis, shape[axis])
            ranges.append(range(index, index + 1))
            finish.append(0)
    return Selection((*ranges, *map(range, shape[len(ranges) :])), tuple(finish))
