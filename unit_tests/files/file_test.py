"""What the tests of files share."""

import importlib.util
import json
import os
import unittest

import numpy as np
from programs import ProgramTest

PEERS = ("zarr", "h5py", "hdf5plugin", "netCDF4", "xarray")
needs_peers = unittest.skipUnless(
    all(importlib.util.find_spec(name) for name in PEERS) or os.environ.get("CI"),
    f"this Python lacks one of {PEERS}",
)
TYPES = "bool i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()


def sample(shape, dtype="f8"):
    values = np.random.default_rng(1).integers(0, 120, shape)
    kind = np.dtype(dtype).kind
    return np.asarray(
        values % 2 if kind == "b" else values * (1 + 2j) if kind == "c" else values
    ).astype(dtype)


class FileTest(ProgramTest):
    def larder(self, *arguments, status=0):
        return self.run_program("CLI", *arguments, status=status)

    def json_of(self, *arguments, status=0):
        return json.loads(self.larder(*arguments, "--json", status=status).stdout)

    def converted(self, source, *options):
        self.larder("convert", source, "out.npy", "--force", *options)
        return np.load(self.folder / "out.npy")

    def assert_same(self, found, expected):
        self.assertEqual(found.shape, expected.shape)
        self.assertEqual(found.dtype.newbyteorder("="), expected.dtype.newbyteorder("="))
        np.testing.assert_array_equal(found, expected)

    def assert_refused(self, source, *words, options=(), status=1):
        complaint = self.larder("convert", source, "refused.npy", *options, status=status).stderr
        for word in words:
            self.assertIn(word, complaint)
        self.assertFalse([*self.folder.glob("refused.npy"), *self.folder.glob(".larder*")])
