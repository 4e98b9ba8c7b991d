"""Arrays in stores and files."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _native
from ._attributes import Attributes
from ._handle import Handle
from ._selection import Key, select


def _bytes_of(values: npt.NDArray[Any]) -> npt.NDArray[np.uint8]:
    return values.reshape(-1).view(np.uint8)


def _box_of(ranges: Sequence[range]) -> tuple[list[int], list[int]]:
    return [each[0] for each in ranges], [each[-1] + 1 for each in ranges]


class Array(Handle[_native.Array]):
    """An array that is read and written a slice at a time, with NumPy's basic indexing.

    What is written is durable after `sync` or `close`, which also ends a `with` block.
    """

    def __init__(self, native: _native.Array, name: str) -> None:
        super().__init__(native, f"the array {name!r}")
        self.name = name
        self.dtype: np.dtype[Any] = np.dtype(native.dtype())
        self.shape = tuple(native.shape())
        self.page_shape = tuple(native.page_shape())
        self.page_count = native.page_count()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def attrs(self) -> Attributes:
        return Attributes(lambda: self._open)

    @property
    def dimension_names(self) -> tuple[str, ...]:
        """An axis that has no name is called by its number and extent, as in `dim0_37`."""
        return tuple(self._open.dimension_names())

    @dimension_names.setter
    def dimension_names(self, names: Sequence[str]) -> None:
        self._open.set_dimension_names([names] if isinstance(names, str) else list(names))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of rank 0 has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<larder.Array {self.name!r} {self.shape} {self.dtype}>"

    def __getitem__(self, key: Key) -> Any:
        selection = select(key, self.shape)
        result = np.empty(selection.shape, self.dtype)
        if result.size > 0 and all(each.step == 1 for each in selection.ranges):
            self._open.read(*_box_of(selection.ranges), _bytes_of(result))
        else:
            for place, ranges in selection.pieces(self.page_shape):
                hull = self[tuple(slice(each[0], each[-1] + 1) for each in ranges)]
                result[place] = hull[tuple(slice(None, None, each.step) for each in ranges)]
        return result[selection.finish]

    def __setitem__(self, key: Key, values: npt.ArrayLike) -> None:
        selection = select(key, self.shape)
        is_plain = all(item == slice(None, None, 1) or item is ... for item in selection.finish)
        if is_plain and isinstance(values, np.ndarray) and values.shape == selection.shape:
            laid_out = values.astype(self.dtype, copy=False)
        else:
            laid_out = np.empty(selection.shape, self.dtype)
            laid_out[selection.finish] = values
        # Elements between the selected ones may be another process's to write.
        for place, ranges in selection.pieces((1,) * self.ndim):
            self._open.write(*_box_of(ranges), _bytes_of(np.ascontiguousarray(laid_out[place])))

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("a larder.Array is not in memory, so it must be copied")
        return np.asarray(self[...], dtype)

    def page_slices(self, page: int) -> tuple[slice, ...]:
        """The part of the array that a page holds: `array[array.page_slices(3)]`."""
        if page < 0:
            raise IndexError(f"there is no page {page}")
        return tuple(map(slice, *self._open.page_box(page)))

    def snapshot(self, name: str) -> "Array":
        """A new array with the values of this moment, which shares pages until they are written."""
        return Array(self._open.snapshot(name), name)


def open_file(
    path: str | os.PathLike[str],
    dataset: str = "",
    *,
    dtype: npt.DTypeLike | None = None,
    shape: Sequence[int] = (),
    offset: int = 0,
    fortran_order: bool = False,
    decode: bool = False,
    field: str = "",
) -> Array:
    """A .npy, .npz, Zarr, HDF5 or netCDF array, to read in place. With `dtype`, the file is raw.

    `decode` gives what packed values stand for, and NaN for missing ones. `field` picks one from
    each record.
    """
    code = "" if dtype is None else np.dtype(dtype).str
    native, doubts = _native.open_file(
        os.fsencode(path), dataset, code, shape, offset, fortran_order, decode, field
    )
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return Array(native, os.fspath(path))


def list_datasets(path: str | os.PathLike[str]) -> list[str]:
    """The names of the arrays in a file or a Zarr group."""
    return _native.list_datasets(os.fsencode(path))
