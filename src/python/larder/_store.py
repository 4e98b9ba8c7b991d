"""Stores of blobs and arrays."""

import builtins
import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import numpy.typing as npt

from . import _native
from ._array import Array
from ._handle import Handle


class TierStats(NamedTuple):
    name: str
    capacity: int
    used: int
    blobs: int
    bytes_read: int
    bytes_written: int
    score: float
    promotions: int
    demotions: int


def _extents(name: str, extents: int | Sequence[int]) -> list[int]:
    every = [int(each) for each in np.atleast_1d(extents)]
    if any(each < 0 for each in every):
        raise _native.UsageError(f"{name} cannot be negative: {extents}")
    return every


class Store(Handle[_native.Store]):
    """A list of tiers such as `"ram:1GiB, dir:run7"` or `"s3://bucket/run7"`. A `Path` is a home.

    What is written is durable after `sync` or `close`, which also ends a `with` block.
    """

    def __init__(self, tiers: str | os.PathLike[str]) -> None:
        text = os.fspath(tiers)
        if not isinstance(tiers, str) and not text.startswith("s3:/"):
            text = f"dir:{text}"
        super().__init__(_native.Store(os.fsencode(text)), "the store")

    def put(
        self, tag: str, name: str | int, data: bytes | bytearray | memoryview | npt.NDArray[Any]
    ) -> None:
        """Stores a blob. Page p of an array of rank 1 is the blob p of its tag."""
        plain = data.tobytes() if isinstance(data, np.ndarray) else data
        self._open.put(tag, str(name), plain)

    def get(self, tag: str, name: str | int) -> bytes | None:
        """A blob, or None if there is none. A damaged one raises `StoreError`."""
        return self._open.get(tag, str(name))

    def list(self, tag: str) -> builtins.list[str]:
        return self._open.list(tag)

    def erase(self, tag: str, name: str | int | None = None) -> None:
        """Removes one blob, or a whole tag or array."""
        if name is None:
            self._open.erase_tag(tag)
        else:
            self._open.erase_blob(tag, str(name))

    def arrays(self) -> builtins.list[str]:
        return self._open.arrays()

    def open(self, name: str) -> Array:
        return Array(self._open.open(name), name)

    def create(
        self,
        name: str,
        shape: int | Sequence[int],
        dtype: npt.DTypeLike = np.float64,
        *,
        page_shape: int | Sequence[int] = (),
        fill: complex = 0,
        compression: Literal["zstd", "blosc"] | None = None,
        shard_shape: int | Sequence[int] = (),
        nested_keys: bool = False,
    ) -> Array:
        """A new array, whose elements read as `fill` until they are written."""
        if compression not in (None, "zstd", "blosc"):
            raise _native.UsageError(f"compression is None, 'zstd' or 'blosc', not {compression!r}")
        element = np.dtype(dtype).newbyteorder("=")
        native = self._open.create(
            name,
            _extents("shape", shape),
            element.str,
            _extents("page_shape", page_shape),
            np.array(fill).astype(element).tobytes(),
            compression or "",
            _extents("shard_shape", shard_shape),
            nested_keys,
        )
        return Array(native, name)

    def stats(self) -> builtins.list[TierStats]:
        return [TierStats(*tier) for tier in self._open.stats()]
