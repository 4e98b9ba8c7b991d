"""NumPy's indexing, as picks of indices whose every combination is meant."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
import numpy.typing as npt

Item: TypeAlias = SupportsIndex | slice | EllipsisType | npt.ArrayLike | None
Key: TypeAlias = Item | tuple[Item, ...]
_Indices: TypeAlias = npt.NDArray[Any]
_Parsed: TypeAlias = int | slice | EllipsisType | _Indices | None


class Pick(NamedTuple):
    """Steps up one axis or, with `listed`, points in several."""

    axes: Sequence[int]
    first: int = 0
    step: int = 1
    listed: Sequence[_Indices] = ()


class _Factor(NamedTuple):
    pick: Pick
    length: int
    is_reversed: bool = False


@dataclass(frozen=True)
class Selection:
    shape: tuple[int, ...]
    """Of the result."""
    is_scalar: bool
    factors: Sequence[_Factor]
    """In the order of the result's axes, of which each takes some neighbours, or none."""

    @property
    def picks(self) -> list[Pick]:
        return [each.pick for each in self.factors]

    def by_pick(self, values: npt.NDArray[Any]) -> npt.NDArray[Any]:
        """An array of the result's shape with an axis for each pick: a view, if it is dense."""
        turns = (slice(None, None, -1 if each.is_reversed else 1) for each in self.factors)
        key: tuple[slice | EllipsisType, ...] = (*turns, ...)
        return values.reshape([each.length for each in self.factors])[key]


def _parsed(item: Any) -> _Parsed:
    if item is None or isinstance(item, slice | EllipsisType):
        return item
    if hasattr(item, "__index__") and not isinstance(item, bool | np.bool_ | np.ndarray):
        if getattr(item, "ndim", 0) == 0:
            return operator.index(item)
    indices = np.asarray(item)
    if indices.size == 0 and indices.dtype != bool and not isinstance(item, np.ndarray):
        indices = indices.astype(np.int64)
    if indices.dtype.kind not in "biu":
        raise IndexError(
            "an index is an integer, a slice, ..., None, or an array of integers or booleans,"
            f" and not {type(item).__name__} of {indices.dtype}"
        )
    return int(indices) if indices.ndim == 0 and indices.dtype != bool else indices


def _axes_taken(item: _Parsed) -> int:
    if isinstance(item, np.ndarray) and item.dtype == bool:
        return item.ndim
    return 0 if item is None or item is Ellipsis else 1


def _check_bounds(index: int, axis: int, extent: int) -> None:
    if not -extent <= index < extent:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")


def _stepping(axis: int, indices: range) -> _Factor:
    if len(indices) <= 1:
        return _Factor(Pick([axis], indices[0] if indices else 0), len(indices))
    pick = Pick([axis], min(indices[0], indices[-1]), abs(indices.step))
    return _Factor(pick, len(indices), indices.step < 0)


def _points_of_mask(mask: _Indices, axis: int, shape: tuple[int, ...]) -> dict[int, _Indices]:
    for at, length in enumerate(mask.shape, axis):
        if length != shape[at] and length != 0:
            raise IndexError(
                f"the boolean index has size {length} along axis {at}, which has size {shape[at]}"
            )
    return dict(enumerate(np.nonzero(mask), axis))


def _listing(
    arrays: dict[int, _Indices], common: tuple[int, ...], shape: tuple[int, ...]
) -> list[_Factor]:
    """Arrays that vary along different axes, as those of `np.ix_` do, stay apart and short."""
    spans = []
    for axis, given in arrays.items():
        lowest = int(given.min())
        for index in (lowest, int(given.max())):
            _check_bounds(index, axis, shape[axis])
        # A copy, which no other thread can change once it has been checked.
        indices = given.astype(np.int64).reshape((1,) * (len(common) - given.ndim) + given.shape)
        if lowest < 0:
            indices[indices < 0] += shape[axis]
        varying = [at for at, length in enumerate(indices.shape) if length > 1] or [-1]
        spans.append((max(varying[0], 0), varying[-1] + 1, axis, indices))
    spans.sort(key=lambda span: span[:2])
    factors = []
    while spans:
        begin, end, count = spans[0][0], spans[0][1], 1
        while count < len(spans) and spans[count][0] < end:
            end, count = max(end, spans[count][1]), count + 1
        joined, spans = spans[:count], spans[count:]
        extents = [length if begin <= at < end else 1 for at, length in enumerate(common)]
        listed = [np.broadcast_to(span[3], extents).ravel() for span in joined]
        factors.append(
            _Factor(Pick([span[2] for span in joined], 0, 1, listed), math.prod(extents))
        )
    return factors


def select(key: Key, shape: tuple[int, ...]) -> Selection:
    items = [_parsed(item) for item in (key if isinstance(key, tuple) else (key,))]
    named = sum(map(_axes_taken, items))
    ellipses = sum(item is Ellipsis for item in items)
    if named > len(shape):
        raise IndexError(f"too many indices: {named} for an array of rank {len(shape)}")
    if ellipses > 1:
        raise IndexError("an index can only have a single ellipsis")
    extents: list[int] = []
    factors: list[_Factor] = []
    arrays: dict[int, _Indices] = {}
    flags: list[tuple[int]] = []
    # Of integers and arrays: the place in the key, and how many extents and factors come before.
    advanced: list[tuple[int, int, int]] = []
    axis = 0
    for place, item in enumerate(items if ellipses else [*items, ...]):
        taken = len(shape) - named if item is Ellipsis else _axes_taken(item)
        if item is None:
            extents.append(1)
        elif isinstance(item, slice | EllipsisType):
            for at in range(axis, axis + taken):
                indices = range(shape[at])[item if isinstance(item, slice) else slice(None)]
                factors.append(_stepping(at, indices))
                extents.append(len(indices))
        else:
            advanced.append((place, len(extents), len(factors)))
            if isinstance(item, int):
                _check_bounds(item, axis, shape[axis])
                factors.append(_Factor(Pick([axis], item % shape[axis]), 1))
            elif item.dtype != bool:
                arrays[axis] = item
            elif item.ndim > 0:
                arrays |= _points_of_mask(item, axis, shape)
            else:
                flags.append((int(item),))
        axis += taken
    if arrays or flags:
        shapes = [each.shape for each in arrays.values()] + flags
        try:
            common = np.broadcast_shapes(*shapes)
        except ValueError:
            raise IndexError(f"index arrays of shapes {shapes} do not broadcast") from None
        # Their axes take the place of neighbours, and otherwise come first.
        are_neighbours = advanced[-1][0] - advanced[0][0] < len(advanced)
        _, in_extents, in_factors = advanced[0] if are_neighbours else (0, 0, 0)
        extents[in_extents:in_extents] = common
        if 0 not in common:
            factors[in_factors:in_factors] = _listing(arrays, common, shape)
    return Selection(tuple(extents), not extents and not ellipses, factors)
