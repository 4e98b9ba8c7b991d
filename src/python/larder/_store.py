"""Stores of blobs and arrays."""

import builtins
import os
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from . import _native
from ._array import Array, Recipe
from ._checkpoint import Checkpoint
from ._elements import description_of, element_of, fill_of
from ._errors import BadValue, NotPicklable
from ._handle import Handle
from ._stats import PackingStats, TierStats

_FIELD_OF_A_CHECKPOINT = re.compile(r"(.*)/step--?\d+(\.\d+)?/.+", re.DOTALL)


def _extents(name: str, extents: int | Sequence[int]) -> list[int]:
    every = np.atleast_1d(extents).tolist()
    if any(each < 0 for each in every):
        raise BadValue(f"{name} cannot be negative: {extents}")
    if not all(each < 2**63 and each == int(each) for each in every):
        raise BadValue(f"{name} must be whole numbers below 2**63: {extents}")
    return [int(each) for each in every]


def _reopen_store(home: bytes) -> "Store":
    store = Store.__new__(Store)
    Handle.__init__(store, _native.open_home(home), "the store")
    store._is_shared = True
    return store


def _reopen_array(home: bytes, name: str) -> Array:
    return _reopen_store(home).open(name)


def _recipe_in(home: bytes, name: str) -> Recipe:
    if not home:
        raise NotPicklable(
            f"the array {name!r} is in a store with no home, which no other process can reach;"
            " give the store one, such as dir:FOLDER, or pickle its values"
        )
    return _reopen_array, (home, name)


class Store(Handle[_native.Store]):
    """A list of tiers such as `"ram:1GiB, dir:run7"` or `"s3://bucket/run7"`. A `Path` is a home.

    What is written is durable after `sync` or `close`, which also ends a `with` block. As a
    mapping, it has its arrays by name.
    """

    _is_shared = False
    """Whether it is in a pickle, or from one. No write then waits for a sync that may not come."""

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
        if self._is_shared:
            self.sync()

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
        return self._array(self._open.open(name), name)

    def _array(self, native: _native.Array, name: str) -> Array:
        array = Array(native, name, partial(_recipe_in, self._open.home()))
        array._is_shared = self._is_shared
        return array

    def __getitem__(self, name: str) -> Array:
        if name not in self:
            raise KeyError(name)
        return self.open(name)

    def __setitem__(self, name: str, values: npt.ArrayLike) -> None:
        """Makes a new array of those values. It replaces none."""
        given = np.asarray(values)
        self.create(name, given.shape, given.dtype)[...] = given

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self.erase(name)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._open.has_array(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays())

    def __len__(self) -> int:
        return len(self.arrays())

    def __bool__(self) -> bool:
        return True

    def keys(self) -> builtins.list[str]:
        return self.arrays()

    def __reduce__(self) -> Recipe:
        home = self._open.home()
        if not home:
            raise NotPicklable(
                "the store has no home, so no other process can reach it;"
                " give it one, such as dir:FOLDER"
            )
        self.sync()
        self._is_shared = True
        return _reopen_store, (home,)

    def create(
        self,
        name: str,
        shape: int | Sequence[int],
        dtype: npt.DTypeLike = np.float64,
        *,
        page_shape: int | Sequence[int] = (),
        fill: object = 0,
        compression: Literal["zstd", "blosc"] | None = None,
        shard_shape: int | Sequence[int] = (),
        nested_keys: bool = False,
    ) -> Array:
        """A new array, whose elements read as `fill` until they are written.

        As in NumPy, a dtype such as `("f4", (3,))` adds its axes after those of `shape`.
        """
        if compression not in (None, "zstd", "blosc"):
            raise _native.UsageError(f"compression is None, 'zstd' or 'blosc', not {compression!r}")
        element, inner = element_of(dtype)
        outer = _extents("shape", shape)

        def with_inner(what: str, extents: int | Sequence[int]) -> builtins.list[int]:
            given = _extents(what, extents)
            return [*given, *inner] if given and len(given) == len(outer) else given

        element = element.newbyteorder("=")
        native = self._open.create(
            name,
            [*outer, *inner],
            element.str,
            description_of(element),
            with_inner("page_shape", page_shape),
            fill_of(fill, element),
            compression or "",
            with_inner("shard_shape", shard_shape),
            nested_keys,
        )
        return self._array(native, name)

    def checkpoint_names(self) -> builtins.list[str]:
        """The names under which fields have been checkpointed, sorted."""
        matches = map(_FIELD_OF_A_CHECKPOINT.fullmatch, self.arrays())
        likely = {match[1] for match in matches if match}
        return sorted(name for name in likely if self.checkpoint_steps(name))

    def checkpoint_steps(self, name: str) -> builtins.list[int]:
        """The steps that can be opened, in the order in which they were written."""
        return self._open.checkpoint_steps(name)

    def open_checkpoint(self, name: str, step: int | None = None) -> Checkpoint:
        """The checkpoint that was written last, or that of `step`."""
        chosen = self._open.choose_checkpoint(name, step)
        if chosen is not None:
            return Checkpoint(self._open, name, *chosen)
        if steps := self.checkpoint_steps(name):
            raise _native.UsageError(f"the checkpoint {name!r} has no step {step}, only {steps}")
        others = self.checkpoint_names() or "none"
        raise _native.UsageError(f"the store has no checkpoint {name!r}; it has {others}")

    def stats(self) -> builtins.list[TierStats]:
        every = []
        for figures, unpacked, packing in self._open.stats():
            tier = TierStats(*figures)
            tier.unpacked, tier.packing = unpacked, PackingStats(*packing)
            every.append(tier)
        return every
