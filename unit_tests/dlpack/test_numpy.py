"""NumPy holds pooled Views, and Views see NumPy's arrays, through DLPack."""

import os
import subprocess
import threading
import unittest

import larder_lender as lender
import numpy as np

PAST_THE_END = """
import larder_lender as lender
import numpy as np

lender.initialize()
small, large = (np.from_dlpack(lender.Doubles(rows, 8)) for rows in (2, 2**18))
unused = lender.Doubles(1, 1).__dlpack__()
lender.finalize()
print(large[-1, -1], small.sum())
del large, unused
print(small[1, 2])
"""


def setUpModule():
    lender.initialize()
    unittest.addModuleCleanup(lender.finalize)


def indices(rows, columns, weight):
    return np.add.outer(weight * np.arange(rows), np.arange(columns))


class Lending(unittest.TestCase):
    def test_numpy_sees_the_same_memory(self):
        for kind, dtype in (
            (lender.Doubles, "f8"),
            (lender.Shorts, "i2"),
            (lender.Complexes, "c8"),
        ):
            for shape in ((3, 5), (1, 4), (0, 2)):
                field = kind(*shape)
                array = np.from_dlpack(field)
                field.add_one()
                self.assertEqual((array.dtype, array.shape), (dtype, shape))
                np.testing.assert_array_equal(array, indices(*shape, 10) + 1)

    def test_the_block_lives_until_numpy_lets_go_on_any_thread(self):
        before = lender.live()
        held = [np.from_dlpack(lender.Doubles(300, 7))[5:]]
        self.assertGreaterEqual(lender.live() - before, 300 * 7 * 8)
        for _ in range(20):
            lender.Doubles(300, 7).add_one()
        np.testing.assert_array_equal(held[0], indices(300, 7, 10)[5:])
        thread = threading.Thread(target=held.clear)
        thread.start()
        thread.join()
        self.assertEqual(lender.live(), before)

    def test_a_capsule_that_nobody_takes_frees_it(self):
        before = lender.live()
        lender.Doubles(300, 7).__dlpack__()
        self.assertEqual(lender.live(), before)

    def test_it_outlives_kokkos(self):
        for variables in ({}, {"LARDER_CHECK": "1"}, {"LARDER_POOL": "0"}):
            result = subprocess.run(
                [*os.environ["PYTHON_WORDS"].split("|"), "-c", PAST_THE_END],
                env=os.environ | variables,
                capture_output=True,
                text=True,
                timeout=300,
            )
            self.assertEqual(result.returncode, 0, result.stderr)
            expected = [10 * (2**18 - 1) + 7, indices(2, 8, 10).sum(), 12]
            self.assertEqual([float(each) for each in result.stdout.split()], expected)


class Borrowing(unittest.TestCase):
    def test_a_view_writes_where_numpy_would(self):
        cases = [
            (lender.add_right, lambda whole: whole[2:]),
            (lender.add_right, lambda whole: whole.T[:, 3:4]),
            (lender.add_left, lambda whole: whole.T),
            (lender.add_left, lambda whole: whole[:0]),
            (lender.add_strided, lambda whole: whole[1::2, 1::3]),
            (lender.add_strided, lambda whole: whole.T[::2, 4:5]),
        ]
        for add, part_of in cases:
            found, expected = np.ones((6, 8)), np.ones((6, 8))
            add(part_of(found))
            part_of(expected)[...] += indices(*part_of(expected).shape, 100)
            np.testing.assert_array_equal(found, expected)

    def test_what_does_not_suit_is_refused_and_unchanged(self):
        whole = np.zeros((6, 8))
        cases = [
            (lender.add_right, whole.view("i8"), "int64, and the View's float64"),
            (lender.add_right, whole[0], "rank 1"),
            (lender.add_right, whole[:, ::2], r"\(8, 2\), and LayoutRight needs \(4, 1\)"),
            (lender.add_left, whole, "LayoutLeft"),
            (lender.add_strided, whole[::-1], "stride -8"),
            (lender.add_strided, np.lib.stride_tricks.as_strided(whole, (3, 3), (8, 8)), "overlap"),
            (lender.add_right, np.ndarray((2, 2), "f8", whole, offset=4), "not aligned"),
        ]
        for add, array, words in cases:
            self.assertRaisesRegex(lender.UsageError, words, add, array)
        self.assertFalse(whole.any())
