"""Checkpoints that C++, C or Fortran wrote."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from . import _native
from ._array import Array, Recipe


def _field(store: _native.Store, folder: str, name: str) -> Array:
    return Array(store.open_field(folder, name), name, partial(_recipe_of, store.home(), folder))


def _recipe_of(home: bytes, folder: str, name: str) -> Recipe:
    return _reopen_field, (home, folder, name)


def _reopen_field(home: bytes, folder: str, name: str) -> Array:
    return _field(_native.open_home(home), folder, name)


def _reopen(home: bytes, name: str, step: int, folder: str, fields: Sequence[str]) -> "Checkpoint":
    return Checkpoint(_native.open_home(home), name, step, folder, fields)


class Checkpoint(Mapping[str, Array]):
    """The fields of one step by name, as arrays that are only read."""

    def __init__(
        self, store: _native.Store, name: str, step: int, folder: str, fields: Sequence[str]
    ) -> None:
        self.name = name
        self.step = step
        self._store = store
        self._folder = folder
        self._fields = sorted(fields)

    def __getitem__(self, field: str) -> Array:
        if field not in self:
            raise KeyError(field)
        return _field(self._store, self._folder, field)

    def __contains__(self, field: object) -> bool:
        return field in self._fields

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __repr__(self) -> str:
        return f"<larder.Checkpoint {self.name!r} at step {self.step}: {', '.join(self)}>"

    def __reduce__(self) -> Recipe:
        return _reopen, (self._store.home(), self.name, self.step, self._folder, self._fields)
