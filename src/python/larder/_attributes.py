"""The attributes of an array, as a mapping."""

import json
from collections.abc import Callable, Iterator, MutableMapping
from typing import Any

import numpy as np

from . import _native

_NOT_FINITE = ("NaN", "Infinity", "-Infinity")


def _with_reals(value: Any) -> Any:
    """Zarr spells the numbers that JSON lacks as text."""
    if isinstance(value, list):
        is_numbers = all(isinstance(each, int | float) or each in _NOT_FINITE for each in value)
        return [_with_reals(each) for each in value] if is_numbers else value
    return float(value) if value in _NOT_FINITE else value


def _plain(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"an attribute holds numbers, text, lists and dicts, not {type(value)}")


class Attributes(MutableMapping[str, Any]):
    """In a home, a change is durable at once."""

    def __init__(self, array: Callable[[], _native.Array]) -> None:
        self._array = array

    def asdict(self) -> dict[str, Any]:
        stored = json.loads(self._array().attributes())
        return {name: _with_reals(value) for name, value in stored.items()}

    def __getitem__(self, name: str) -> Any:
        return self.asdict()[name]

    def __setitem__(self, name: str, value: Any) -> None:
        self._array().set_attribute(name, json.dumps(value, default=_plain))

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self._array().set_attribute(name, None)

    def __iter__(self) -> Iterator[str]:
        return iter(self.asdict())

    def __len__(self) -> int:
        return len(self.asdict())

    def __repr__(self) -> str:
        return repr(self.asdict())
