"""What arrays and stores share: they are synced, and closed."""

from typing import Generic, TypeVar

from . import _native

Native = TypeVar("Native", _native.Array, _native.Store)
Own = TypeVar("Own")


class Handle(Generic[Native]):
    def __init__(self, native: Native, description: str) -> None:
        self._held: Native | None = native
        self._description = description

    @property
    def _open(self) -> Native:
        if self._held is None:
            raise _native.UsageError(f"{self._description} is closed")
        return self._held

    def sync(self) -> None:
        self._open.sync()

    def close(self) -> None:
        if self._held is not None:
            self._held.sync()
        self._held = None

    def __copy__(self: Own) -> Own:
        """Another handle on the same thing, which is closed apart."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        return twin

    def __enter__(self: Own) -> Own:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
