"""Runs the Fortran suites, and reads what they store with zarr-python."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

try:
    import zarr
except ImportError:
    if os.environ.get("CI"):
        raise
    zarr = None

MODEL = np.fromfunction(lambda i, j, k: 100 * i + 10 * j + k + 111, (7, 6, 5))


class Fortran(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, *words, **variables):
        return subprocess.run(
            words, capture_output=True, text=True, timeout=300, env=os.environ | variables
        )

    def passes(self, suite, **variables):
        done = self.start(os.environ["SUITES"], suite, self.folder, **variables)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("checks passed", done.stdout)

    def stored(self, pattern):
        if zarr is None:
            self.skipTest("zarr-python is not installed")
        (path,) = self.folder.glob(pattern)
        return zarr.open_array(path, mode="r")[...]

    def assert_stored(self, pattern, expected):
        found = self.stored(pattern)
        self.assertEqual((found.dtype, found.shape), (expected.dtype, expected.shape), pattern)
        np.testing.assert_array_equal(found, expected)

    def test_lifetime(self):
        self.passes("lifetime")

    def test_interop(self):
        self.passes("interop")

    def test_memory(self):
        self.passes("memory")
        self.assertRegex((self.folder / "report.txt").read_text(), r"density +800 B")
        report = json.dumps(json.loads((self.folder / "report.json").read_text()))
        self.assertRegex(report, r'"label": "rho", [^}]*"type": "double"')

    def test_memory_with_red_zones(self):
        self.passes("memory", LARDER_CHECK="on")

    def test_kinds(self):
        self.passes("kinds")
        values = {f"int{bits}": (-3, 2 ** (bits - 1) - 1, f"int{bits}") for bits in (8, 16, 32, 64)}
        values |= {f"real{bits}": (1.5, -2.25, f"float{bits}") for bits in (32, 64)}
        values |= {f"complex{bits}": (1.5 + 1j, 1.5 - 2j, f"complex{bits}") for bits in (64, 128)}
        values |= {f"logical{bits}": (False, True, "bool") for bits in (8, 16, 32, 64)}
        for name, (most, some, dtype) in values.items():
            expected = np.full((2, 3, 1, 2, 3, 2, 2), most, dtype)
            expected[0, 1, ..., 0] = some
            self.assert_stored(f"{name}/step-*/p", expected)

    def test_stores(self):
        self.passes("stores")
        for pattern, expected in {
            "a": MODEL,
            "left_open": np.array([4, 5, 6], "int32"),
            "run/step-*30*/u": MODEL + 2,
            "run/step-*20*/u": MODEL + 1,
            "run/step-*30*/a": MODEL,
            "run/step-*30*/mask": MODEL[:, :, 0] % 3 == 0,
            "run/step-*30*/time": np.array(15.0),
            "parts/*/inner": MODEL[1:6, 1:5, 1:4],
            "parts/*/back": MODEL[::-3, 1, :],
            "parts/*/id": np.array([[1, 3, 5], [2, 4, 6]], "int32"),
        }.items():
            self.assert_stored(pattern, expected)

    def test_a_failure_without_stat_stops_with_its_message(self):
        for suite, words in (("budget", "'tight/u'.*budget"), ("free", "double free")):
            done = self.start(os.environ["SUITES"], f"{suite}_without_stat", self.folder)
            self.assertEqual(done.returncode, 1, done.stderr)
            self.assertRegex(done.stderr, f"larder: .*{words}")

    def test_a_component_of_records_is_right_or_refused(self):
        done = self.start(os.environ["SUITES"], "component", self.folder)
        self.assertRegex(done.stdout + done.stderr, "1 checks passed|cannot pass a component")

    def test_the_first_program(self):
        done = self.start(os.environ["FIRST"])
        self.assertEqual((done.returncode, done.stdout.split()), (0, [str(11 * 13 * 17 * 8)]))

    @unittest.skipUnless("HEAT" in os.environ, "the examples are not built")
    def test_the_example_restarts(self):
        first = self.start(os.environ["HEAT"], self.folder, "20")
        second = self.start(os.environ["HEAT"], self.folder, "50")
        self.assertEqual((first.returncode, second.returncode), (0, 0), second.stderr)
        self.assertNotIn("restarting", first.stdout)
        self.assertRegex(second.stdout, r"(?s)restarting after step 20.*it matches")
        self.assertRegex(second.stdout, r"(?s)fortran.*kokkos|kokkos.*fortran")
        u = np.zeros((66, 50))
        u[1:-1, 1:-1] = np.outer(*(np.sin(np.pi * np.arange(1, n) / n) for n in (65, 49)))
        for _ in range(50):
            around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
            u[1:-1, 1:-1] += 0.2 * (around - 4 * u[1:-1, 1:-1])
        np.testing.assert_allclose(self.stored("heat/step-*50*/u"), u, atol=1e-13)
