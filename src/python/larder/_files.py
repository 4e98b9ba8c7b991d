"""Files that are read in place."""

import os
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy.typing as npt

from . import _native
from ._array import Array, Recipe
from ._elements import Dtype, element_of


class _File(NamedTuple):
    path: bytes
    dataset: str
    element: Dtype | None
    shape: tuple[int, ...]
    offset: int
    fortran_order: bool
    decode: bool
    field: str

    def open(self, name: str) -> tuple[Array, list[str]]:
        """With what to warn of."""
        code = "" if self.element is None else self.element.str
        native, doubts = _native.open_file(self.path, self.dataset, code, *self[3:])
        is_bucket = self.path.lower().startswith(b"s3:/")
        is_whole = is_bucket or os.path.isabs(self.path)
        anywhere = self if is_whole else self._replace(path=os.path.join(os.getcwdb(), self.path))
        array = Array(native, name, anywhere.recipe)
        if self.element is not None and self.element.names:
            array.dtype = self.element
        return array, doubts

    def recipe(self, name: str) -> Recipe:
        return _reopen, (self, name)


def _reopen(file: _File, name: str) -> Array:
    return file.open(name)[0]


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
    element, inner = (None, ()) if dtype is None else element_of(dtype)
    name = os.fspath(path)
    file = _File(
        os.fsencode(path), dataset, element, tuple(shape), offset, fortran_order, decode, field
    )
    if element is not None and inner:
        if fortran_order:
            raise _native.UsageError(
                f"a raw file in Fortran order needs the axes {inner} in its shape, not its dtype"
            )
        whole = element_of([("values", element, inner)])[0]
        outer = file.shape or file._replace(element=whole).open(name)[0].shape
        file = file._replace(shape=(*outer, *inner))
    array, doubts = file.open(name)
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=2)
    return array


def list_datasets(path: str | os.PathLike[str]) -> list[str]:
    """The names of the arrays in a file or a Zarr group."""
    return _native.list_datasets(os.fsencode(path))
