"""Arrays in stores and files."""

import math
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._attributes import Attributes
from ._elements import Dtype, dtype_of, layout_of
from ._errors import NotPicklable
from ._handle import Handle
from ._selection import Key, Selection, select

Recipe: TypeAlias = tuple[Callable[..., Any], tuple[Any, ...]]
"""What opens a thing again in another process: a function and its arguments."""


def _cast(values: Any, dtype: Dtype) -> npt.NDArray[Any]:
    """As an assignment would, which is stricter with a NumPy scalar than `np.asarray` is."""
    if not isinstance(values, np.generic):
        return np.asarray(values, dtype)
    one = np.zeros(1, dtype)
    one[0] = values
    return one.reshape(())


def _spread(values: npt.NDArray[Any], shape: tuple[int, ...]) -> npt.NDArray[Any]:
    spare = values.ndim - len(shape)
    if spare > 0 and set(values.shape[:spare]) == {1}:
        values = values.reshape(values.shape[spare:])
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise ValueError(
            f"could not broadcast values of shape {values.shape} into shape {shape}"
        ) from None


class Array(Handle[_native.Array]):
    """An array that is read and written a part at a time, with NumPy's indexing.

    What is written is durable after `sync` or `close`, which also ends a `with` block.
    """

    def __init__(
        self, native: _native.Array, name: str, recipe: Callable[[str], Recipe] | None = None
    ) -> None:
        super().__init__(native, f"the array {name!r}")
        self.name = name
        self.dtype: Dtype = dtype_of(native)
        self.shape = tuple(native.shape())
        self.page_shape = tuple(native.page_shape())
        self.page_count = native.page_count()
        self._recipe = recipe
        self._is_shared = False
        self._token: str | None = None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """What it would take in memory."""
        return self.size * self.itemsize

    @property
    def chunks(self) -> tuple[int, ...]:
        """The page shape, by the name that Dask and zarr-python have for it."""
        return self.page_shape

    @property
    def fill_value(self) -> Any:
        """What an element reads as until it is written."""
        return np.frombuffer(self._open.fill() or bytes(self.itemsize), self.dtype)[0]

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

    def _split(self, key: Key) -> tuple[str | list[str] | None, Selection]:
        """The field or the list of fields that a key names, if any, and its elements."""
        fields: Any = None
        if self.dtype.names:
            items = list(key) if isinstance(key, tuple) else [key]
            for place, item in enumerate(items):
                names = item if isinstance(item, list) else [item]
                if names and all(isinstance(each, str) for each in names):
                    fields, key = items.pop(place), tuple(items) or ...
                    break
        return fields, select(key, self.shape)

    def _field(self, name: str) -> tuple[Dtype, int]:
        """A record of that field alone, and where it lies in an element."""
        if name not in (self.dtype.names or ()):
            raise ValueError(f"there is no field {name!r}, only {self.dtype.names}")
        field, offset = layout_of(self.dtype)[name]
        return np.dtype([(name, field)]), offset

    def _read(self, selection: Selection, dtype: Dtype, offset: int) -> npt.NDArray[Any]:
        native = self._open
        result = np.empty(selection.shape, dtype)
        if result.size > 0:
            native.read(selection.picks, offset, selection.by_pick(result))
        return result

    def __getitem__(self, key: Key) -> Any:
        fields, selection = self._split(key)
        if isinstance(fields, str):
            result = self._read(selection, *self._field(fields))[fields]
        else:
            result = self._read(selection, self.dtype, 0)
            result = result if fields is None else result[fields]
        return result[()] if selection.is_scalar else result

    def _laid_out(self, values: Any, name: str) -> npt.NDArray[Any]:
        """The values of one field, as one item for each element."""
        alone = self._field(name)[0]
        field = alone[name]
        given = _cast(values, field.base)
        if not field.shape:
            return given
        items = np.zeros(given.shape[: max(given.ndim - field.ndim, 0)], alone)
        items[name] = given
        return items

    def __setitem__(self, key: Key, values: Any) -> None:
        native = self._open
        fields, selection = self._split(key)
        if fields is None:
            parts = [(0, _cast(values, self.dtype))]
        elif isinstance(fields, str):
            parts = [(self._field(fields)[1], self._laid_out(values, fields))]
        else:
            records = _cast(values, np.dtype([(each, self.dtype[each]) for each in fields]))
            parts = [(self._field(each)[1], self._laid_out(records[each], each)) for each in fields]
        self._token = None
        for offset, given in parts:
            spread = _spread(given, selection.shape)
            if spread.size > 0:
                native.write(selection.picks, offset, selection.by_pick(spread))
        if self._is_shared:
            native.share()

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Any:
        if copy is False:
            raise ValueError("a larder.Array is not in memory, so it must be copied")
        return np.asarray(self[...], dtype)

    def __array_function__(
        self,
        function: Callable[..., Any],
        types: Collection[type],
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
    ) -> Any:
        """NumPy's functions load what they need. xarray loads at once an object that lacks this."""
        if not all(issubclass(each, Array | np.ndarray) for each in types):
            return NotImplemented
        return np.empty(0).__array_function__(function, (np.ndarray,), args, kwargs)

    def transpose(self, *axes: Any) -> Any:
        """The values in memory, with their axes in that order. xarray asks for it by this name."""
        return self[...].transpose(*axes)

    def __dask_tokenize__(self) -> str:
        """Dask would pickle it for a name, and that name would outlast a change of the values."""
        self._token = self._token or uuid.uuid4().hex
        return self._token

    def __deepcopy__(self, _: object) -> Any:
        """The values, in memory: a write to a deep copy, such as xarray's, must not reach these."""
        return self[...]

    def __reduce__(self) -> Recipe:
        if self._recipe is None:
            raise NotPicklable(f"the array {self.name!r} is not in a home or a file")
        recipe = self._recipe(self.name)
        # Whoever loads the pickle, and whenever, must find every write; and theirs must be seen.
        self._open.share()
        self._is_shared = True
        return recipe

    def page_slices(self, page: int) -> tuple[slice, ...]:
        """The part of the array that a page holds: `array[array.page_slices(3)]`."""
        if page < 0:
            raise IndexError(f"there is no page {page}")
        return tuple(map(slice, *self._open.page_box(page)))

    def snapshot(self, name: str) -> "Array":
        """A new array with the values of this moment, which shares pages until they are written."""
        return Array(self._open.snapshot(name), name, self._recipe)
