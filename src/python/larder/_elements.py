"""Which dtypes can be stored, how they are described, and which fill values they can hold."""

import ast
import numbers
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from . import _native
from ._errors import BadType, BadValue

Dtype: TypeAlias = np.dtype[Any]


def layout_of(record: Dtype) -> dict[str, tuple[Any, ...]]:
    """The type, the offset and any title of each field, in order."""
    return {name: record.fields[name] for name in record.names or () if record.fields}


def _check_fields(record: Dtype) -> None:
    end = 0
    for name, (field, offset, *title) in layout_of(record).items():
        if title or not name or repr(name)[1:-1] != name:
            raise ValueError(f"the field {name!r} has a title, or a name that needs escapes")
        if offset < end:
            raise ValueError("its fields overlap or are out of order; repack them")
        if field.itemsize == 0 or field.base.subdtype or field.base.kind not in "biufcSUMmV":
            raise ValueError(f"the field {name!r} is not of a plain type and size")
        _check_fields(field.base)
        end = offset + field.itemsize
    if record.names == ():
        raise ValueError("a record needs a field")


def element_of(dtype: npt.DTypeLike) -> tuple[Dtype, tuple[int, ...]]:
    """The type of each element, and the axes that `dtype` adds. Refuses what cannot be stored."""
    element: Dtype = np.dtype(dtype)
    inner: tuple[int, ...] = ()
    while element.subdtype:
        element, inner = element.base, (*inner, *element.shape)
    try:
        if element.hasobject:
            raise ValueError("it refers to Python objects")
        # Other packages' numbers, such as bfloat16, pass for raw bytes or for NumPy's own.
        is_own = issubclass(element.type, np.void) or np.dtype(element.str).type is element.type
        if element.kind not in "biufcV" or not (is_own or element.kind in "iu"):
            raise ValueError("store numbers, raw bytes or records; text and times go in a field")
        if element.itemsize == 0:
            raise ValueError("it has no size")
        _check_fields(element)
    except (ValueError, TypeError) as error:
        raise BadType(f"the dtype {element} cannot be stored: {error}") from None
    return element, inner


def _described(element: Dtype) -> str | list[tuple[Any, ...]]:
    if element.names is None:
        return element.str
    entries: list[tuple[Any, ...]] = []
    end = 0
    for name, (field, offset) in layout_of(element).items():
        if offset > end:
            entries.append(("", f"|V{offset - end}"))
        entries.append((name, _described(field.base), *([field.shape] if field.shape else [])))
        end = offset + field.itemsize
    if element.itemsize > end:
        entries.append(("", f"|V{element.itemsize - end}"))
    return entries


def description_of(element: Dtype) -> str:
    """As a .npy header has it. Empty for a type that Zarr can name without."""
    is_extended = element.kind in "fc" and np.finfo(element).bits > 64
    return repr(_described(element)) if element.names or is_extended else ""


def dtype_of(native: _native.Array) -> Dtype:
    stored: Dtype = np.dtype(native.dtype())
    text = native.numpy_dtype()
    if not text or stored.kind != "V":
        return stored
    try:
        described: Dtype = np.lib.format.descr_to_dtype(ast.literal_eval(text))
        if described.hasobject or described.itemsize != stored.itemsize:
            raise ValueError("it does not suit the elements")
    except (ValueError, TypeError, SyntaxError) as error:
        raise _native.FormatError(f"the array's dtype {text} is damaged: {error}") from None
    return described


def _number(value: Any, element: Dtype) -> Any:
    """Reals are rounded, but not to zero or infinity. Nothing else may change."""
    if not isinstance(value, numbers.Number | np.bool_):
        raise ValueError("it is not a number")
    given: Any = value
    if element.kind != "c" and given.imag != 0:
        raise ValueError("it is complex")
    if element.kind in "biu":
        limits = None if element.kind == "b" else np.iinfo(element)
        low, high = (limits.min, limits.max) if limits else (0, 1)
        whole = int(given.real)
        if whole != given.real or not low <= whole <= high:
            raise ValueError(f"it is not a whole number from {low} to {high}")
        return whole
    with np.errstate(all="ignore"):
        held = np.array(given if element.kind == "c" else given.real, element)[()]
    for was, now in ((given.real, held.real), (given.imag, held.imag)):
        if (now == 0 and was != 0) or (np.isinf(now) and was not in (np.inf, -np.inf)):
            raise ValueError(f"it would become {held}")
    return held


def _put(value: Any, place: npt.NDArray[Any]) -> None:
    """Sets a zeroed array, of one element or of a field's own shape."""
    element = place.dtype
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, numbers.Integral) and not isinstance(value, np.timedelta64) and value == 0:
        return
    is_record = element.names is not None and isinstance(value, tuple | np.void)
    if place.ndim > 0:
        is_list = isinstance(value, list | tuple | np.ndarray) and not is_record
        if is_list and len(value) != len(place):
            raise ValueError(f"a field has {len(place)} values, not {len(value)}")
        for index in range(len(place)):
            _put(value[index] if is_list else value, place[index, ...])
    elif element.names is not None:
        if is_record and len(value) != len(element.names):
            raise ValueError(f"a record has {len(element.names)} fields, not {len(value)}")
        for index, name in enumerate(element.names):
            _put(value[index] if is_record else value, place[name])
    elif element.kind in "biufc":
        place[()] = _number(value, element)
    elif element.kind == "V":
        raw = value.tobytes() if isinstance(value, np.void) else value
        if not isinstance(raw, bytes) or len(raw) != element.itemsize:
            raise ValueError(f"it is neither 0 nor {element.itemsize} bytes")
        place[()] = raw
    else:
        place[()] = value
        unsized = np.array(value, element.kind + ("8" if element.kind in "Mm" else ""))
        if place != unsized and unsized == unsized:  # Not-a-time equals nothing.
            raise ValueError(f"{value!r} would become {place[()]!r}")


def fill_of(fill: object, element: Dtype) -> bytes:
    """The bytes of one element. Refuses a value that the type cannot hold."""
    raw = bytearray(element.itemsize)
    try:
        _put(fill, np.ndarray((), element, raw))
    except (ValueError, TypeError, ArithmeticError) as error:
        raise BadValue(f"the fill {fill!r} does not fit the dtype {element}: {error}") from None
    return bytes(raw)
