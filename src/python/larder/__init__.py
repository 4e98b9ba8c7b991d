"""Larder's stores, arrays and reports, for NumPy."""

import contextlib as _contextlib

# A Python such as conda's has its own OpenSSL and Expat, and a process gets one copy of each. If
# the s3 home loaded the system's first, neither it nor Python's modules would work.
with _contextlib.suppress(ImportError):
    import _hashlib  # noqa: F401
    import pyexpat  # noqa: F401

from ._array import Array
from ._checkpoint import Checkpoint
from ._files import list_datasets, open_file
from ._native import Error, FormatError, StoreError, UsageError, version
from ._report import Finding, Report, Usage, load_report
from ._stats import PackingStats, TierStats
from ._store import Store

__version__: str = version
__all__ = [
    "Array",
    "Checkpoint",
    "Error",
    "Finding",
    "FormatError",
    "PackingStats",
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
