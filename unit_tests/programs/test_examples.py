"""The paged examples. Each compares itself with an in-core version."""

import re

import numpy as np
from programs import ProgramTest


class Examples(ProgramTest):
    def run_paged(self, *arguments):
        said = self.run_program(*arguments).stdout
        self.assertRegex(said, r"\b[1-9]\d* evictions\nit matches")
        return said

    def test_gray_scott_carries_on_from_its_checkpoint(self):
        self.run_paged("GRAY_SCOTT", "whole", 9, 16)
        self.run_paged("GRAY_SCOTT", "parts", 4, 16)
        self.assertIn("starting at step 4", self.run_paged("GRAY_SCOTT", "parts", 9, 16))
        picture = (self.folder / "parts/plane.pgm").read_bytes()
        self.assertEqual(picture, (self.folder / "whole/plane.pgm").read_bytes())
        self.assertGreater(len(set(picture[-256:])), 10)

    def test_k_means_finds_the_centres(self):
        centres = np.array([[0, 0, 9], [20, -5, 0], [-7, 30, 1]])
        noise = np.random.default_rng(1).normal(size=(60_000, 3))
        np.save(self.folder / "x.npy", (np.repeat(centres, 20_000, axis=0) + noise).astype("f4"))
        said = self.run_paged("K_MEANS", "x.npy", 3, 2)
        found = np.array([line.split() for line in re.findall("centre (.*)", said)], float)
        np.testing.assert_allclose(found, centres, atol=0.05)

    def test_conjugate_gradients_solve_the_system(self):
        said = self.run_paged("CONJUGATE_GRADIENTS", 24, 200)
        line = 2 * np.eye(24) - np.eye(24, k=1) - np.eye(24, k=-1)
        matrix = np.kron(line, np.eye(24)) + np.kron(np.eye(24), line)
        expected = np.linalg.solve(matrix, 1 + np.arange(24 * 24) % 7).max()
        self.assertAlmostEqual(float(re.search(r"peaks at (\S+)", said)[1]) / expected, 1, 5)

    def test_a_wave_arrives_as_from_a_point_and_is_absorbed(self):
        said = self.run_paged("ACOUSTIC_WAVE", 48, 330, 4)
        step, peak, last = map(
            float, re.search(r"step (\d+) with (\S+) and ends with (\S+),", said).groups()
        )
        distance, speed = 12, 0.35
        self.assertAlmostEqual(step, 30 + distance / speed, delta=2)
        self.assertAlmostEqual(peak * 4 * np.pi * distance * speed**2, 1, delta=0.1)
        self.assertLess(abs(last), peak / 100)

    def test_logistic_regression_learns(self):
        features = np.random.default_rng(2).normal(size=(10_000, 16))
        np.save(self.folder / "x.npy", features)
        np.save(self.folder / "y.npy", features @ np.arange(-8, 8) > 0)
        said = self.run_program("LOGISTIC", "x.npy", "y.npy", 2).stdout
        # The cache cannot hold the file, so each epoch reads each row.
        self.assertIn(f"\n{2 * features.nbytes} bytes read\nit matches", said)
        self.assertGreater(float(re.search(r"epoch 1: accuracy (\S+)", said)[1]), 0.95)

    def test_a_producer_feeds_a_kernel(self):
        total = int((np.arange(9 * 8192) ** 2 % 1009 + 3).sum())
        self.assertIn(
            f"frame 3 sums to {total}\nit matches", self.run_program("PRODUCER", 9).stdout
        )
