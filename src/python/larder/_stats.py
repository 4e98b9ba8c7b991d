"""The figures of a store's tiers."""

from typing import NamedTuple


class PackingStats(NamedTuple):
    bytes_in: int = 0
    """Of the blobs that were packed."""
    bytes_out: int = 0
    """What those took."""
    passed_on: int = 0
    """Blobs that found no room, or would have gained too little."""
    pack_seconds: float = 0
    unpack_seconds: float = 0

    @property
    def ratio(self) -> float:
        return self.bytes_in / self.bytes_out if self.bytes_out else 1.0


class _TierTuple(NamedTuple):
    name: str
    capacity: int
    used: int
    blobs: int
    bytes_read: int
    bytes_written: int
    score: float
    promotions: int
    demotions: int


class TierStats(_TierTuple):
    """A tuple of nine. As in `os.stat_result`, the other figures have only names."""

    unpacked: int = 0
    """The bytes of its blobs, which a packed tier keeps in `used`."""
    packing: PackingStats = PackingStats()

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, unpacked={self.unpacked}, packing={self.packing})"
