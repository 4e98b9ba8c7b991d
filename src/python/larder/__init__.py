"""Larder's stores, arrays and reports, for NumPy."""

from ._array import Array, list_datasets, open_file
from ._native import Error, FormatError, StoreError, UsageError, version
from ._report import Report, Usage, load_report
from ._store import Store, TierStats

__version__: str = version
__all__ = [
    "Array",
    "Error",
    "FormatError",
    "Report",
    "Store",
    "StoreError",
    "TierStats",
    "Usage",
    "UsageError",
    "list_datasets",
    "load_report",
    "open_file",
]
