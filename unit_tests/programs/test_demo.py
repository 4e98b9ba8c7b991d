"""The demo and the examples, with NumPy as the reference."""

import re

import numpy as np
from programs import ProgramTest


def standardised(x):
    x = x.astype(np.longdouble).reshape(len(x), -1)
    with np.errstate(invalid="ignore", divide="ignore"):
        z = (x - x.mean(axis=0)) / x.std(axis=0)
    return np.where(np.ptp(x, axis=0) == 0, 0, z).astype(float)


class Demo(ProgramTest):
    def standardise(self, array, version=None):
        path = self.folder / "my data é.npy"
        with path.open("wb") as file:
            np.lib.format.write_array(file, array, version=version)
        before = path.read_bytes()
        self.run_program("DEMO", path.name)
        self.assertEqual(path.read_bytes(), before)
        return np.load(self.folder / "my data é.standardised.npy")

    def test_made_up_array_outgrows_cache_and_ram(self):
        output = self.run_program("DEMO", "--size", "2MiB").stdout
        self.assertGreater(int(re.search(r"result: .*evictions (\d+)", output)[1]), 200)
        np.testing.assert_allclose(
            np.load(self.folder / "demo.standardised.npy"),
            standardised(np.load(self.folder / "demo.npy")),
            atol=1e-10,
        )

    def test_users_files(self):
        x = np.random.default_rng(1).normal(50, 9, (211, 37))
        x[:, 3] = 0.1
        with_gaps = x.copy()
        with_gaps[5, 7] = np.nan
        with_gaps[6, 8] = np.inf
        cases = {
            "big-endian Fortran order": (np.asfortranarray(x.astype(">f4")), (2, 0)),
            "half precision": (x.astype("f2"), (3, 0)),
            "integers": (x.astype("i2"), None),
            "booleans": (x > 50, None),
            "one axis": (x[:, 0], None),
            "one row": (x[:1], None),
            "not numbers": (with_gaps, None),
        }
        for name, (array, version) in cases.items():
            with self.subTest(name):
                result = self.standardise(array, version)
                np.testing.assert_allclose(result, standardised(array), atol=1e-10)

    def test_empty_array(self):
        self.assertEqual(self.standardise(np.zeros((0, 5))).shape, (0, 5))

    def test_bad_input_is_named(self):
        np.save(self.folder / "cube.npy", np.zeros((2, 2, 2)))
        np.save(self.folder / "complex.npy", np.zeros((2, 2), complex))
        cases = {
            ("cube.npy",): "rank 3",
            ("complex.npy",): "complex128",
            ("missing.npy",): "No such file",
            ("cube.npy", "--output", "./cube.npy"): "never changed",
            ("--cache", "lots"): "not a size",
        }
        for arguments, cause in cases.items():
            with self.subTest(cause):
                self.assertIn(cause, self.run_program("DEMO", *arguments, status=1).stderr)

    def test_fields_example(self):
        self.assertIn("16920 (expected 16920)", self.run_program("FIELDS").stdout)
