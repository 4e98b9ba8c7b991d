"""Kinds of `UsageError` that Python's own conventions have a name for too."""

from pickle import PicklingError

from ._native import UsageError


class BadValue(UsageError, ValueError):
    pass


class BadType(UsageError, TypeError):
    pass


class NotPicklable(BadType, PicklingError):
    pass
