"""The Python package's indexing, against NumPy's."""

import random
import tracemalloc

import larder
import numpy as np
from file_test import FileTest, sample


def random_item(draw, extents):
    """An index, and how many of the axes it takes."""
    extent = extents[0]
    numbers = np.random.default_rng(draw.getrandbits(32))
    kind = draw.choice("sssiiaalmmnb")
    if kind == "s":
        bounds = [draw.choice([None, draw.randint(-extent - 1, extent + 1)]) for _ in "ab"]
        return slice(*bounds, draw.choice([None, None, 2, 3, 7, -1, -2, 10**20])), 1
    if kind == "i":
        return draw.choice([int, np.int8, np.array])(draw.randint(-extent, extent - 1)), 1
    if kind in "al":
        shape = draw.choice([(3,), (3,), (1,), (0,), (2, 1), (1, 3), (2, 3), (4, 1, 1), (4, 1, 3)])
        indices = numbers.integers(-extent, extent + (draw.random() < 0.1), shape)
        return (indices.tolist() if kind == "l" else indices.astype(draw.choice(["i1", ">i8"]))), 1
    if kind == "m":
        rank = draw.randint(1, len(extents))
        return numbers.random(extents[:rank]) < draw.random(), rank
    return (None if kind == "n" else draw.choice([True, True, np.True_, False])), 0


def random_key(draw, shape):
    items, axis = [], 0
    while axis < len(shape):
        if draw.random() < 0.15 and not any(item is ... for item in items):
            item, taken = ..., draw.randint(0, len(shape) - axis)
        else:
            item, taken = random_item(draw, shape[axis:])
        items.append(item)
        axis += taken
        if draw.random() < 0.15:
            break
    return items[0] if len(items) == 1 else tuple(items)


class Indexing(FileTest):
    def compare(self, array, model, seed, steps, writes=True):
        draw = random.Random(seed)
        for step in range(steps):
            key = random_key(draw, model.shape)
            try:
                expected = model[key]
            except IndexError:
                self.assertRaises(IndexError, array.__getitem__, key)
                continue
            found = array[key]
            self.assertIs(type(found), type(expected), key)
            self.assertEqual(
                (found.shape, found.tolist()), (expected.shape, expected.tolist()), key
            )
            if not writes:
                continue
            shape = [draw.choice([extent, extent, 1]) for extent in expected.shape]
            values = sample(shape[draw.choice([0, 0, 1, 9]) :], "i2") + step % 100
            values = draw.choice([np.copy, np.asfortranarray, np.flip])(values) if shape else values
            array[key] = values
            # Of repeated indices NumPy keeps the last, but only for values in C order.
            model[key] = np.broadcast_to(values, expected.shape).copy()
            self.assertEqual(array[...].tolist(), model.tolist(), key)

    def test_any_key_in_any_tier(self):
        cases = [
            ("ram", (5, 6, 4, 3), (2, 4, 3, 2), "i4"),
            ("ram:100, spill", (7, 11, 5), (3, 4, 5), "u1"),
            ("packed", (9, 8), (4, 3), "c16"),
            ("ram", (30,), (7,), "f8"),
        ]
        for seed, (tiers, shape, page_shape, dtype) in enumerate(cases):
            with self.subTest(tiers, shape=shape), larder.Store(tiers) as store:
                array = store.create("a", shape, dtype, page_shape=page_shape, fill=3)
                self.compare(array, np.full(shape, 3, dtype), seed, 800)

    def test_any_key_in_a_home_and_a_file(self):
        model = np.zeros((7, 11, 5), "f4")
        with larder.Store(self.folder) as store:
            array = store.create("a", model.shape, "f4", page_shape=(4, 6, 5))
            for seed in range(5):
                self.compare(array, model, seed, 40)
                array.sync()
                self.assert_same(larder.open_file(self.folder / "a")[...], model)
        np.save(self.folder / "a.npy", np.asfortranarray(model.astype(">f4")))
        for name in ("a", "a.npy"):
            self.compare(larder.open_file(self.folder / name), model, 9, 200, writes=False)

    def test_arrays_with_no_axes_or_no_elements(self):
        store = larder.Store("ram")
        for shape in ((), (0,), (3, 0)):
            array, model = store.create(str(shape), shape), np.zeros(shape)
            for key in ((), ..., None, True, False, model == 0):
                array[key] = model[key] = 4
                self.assert_same(np.asarray(array[key]), np.asarray(model[key]))

    def test_a_bad_key_or_value_changes_nothing(self):
        array, model = larder.Store("ram").create("a", (4, 5), "u1"), np.zeros((4, 5), "u1")
        huge = np.array([2**64 - 1], "u8")
        for key in ([4], [0.0], "x", ([0, 1], [0, 1, 2]), [True] * 3, huge, 2**70, np.array([])):
            self.assertRaises(IndexError, array.__setitem__, key, 1)
        for key, values in ((np.s_[::2], np.ones(4)), ([0, 1], np.ones((3, 5))), (0, "text")):
            self.assertRaises(ValueError, array.__setitem__, key, values)
        self.assert_same(array[...], model)

    def test_what_lies_between_is_left_to_another_writer(self):
        mask = sample((60, 70), "?")
        rows = np.random.default_rng(2).permutation(60)
        halves = [
            (np.s_[::2], np.s_[1::2]),
            (np.s_[:, ::-2], np.s_[:, ::2]),
            (np.s_[1::3, ::5], np.s_[::3, 1::2]),
            (mask, ~mask),
            (rows[:30], rows[30:]),
        ]
        for number, (first, second) in enumerate(halves):
            for tiers in ("", "ram:1MiB, ", "spill, "):
                stores = [larder.Store(f"{tiers}dir:{self.folder}") for _ in "ab"]
                name = f"{number} {tiers[:3]}"
                stores[0].create(name, mask.shape, "u2", page_shape=(50, 64), fill=9)
                model, arrays = np.full(mask.shape, 9, "u2"), [store[name] for store in stores]
                arrays[0][first] = model[first] = 1
                arrays[1][second] = model[second] = 2
                for array in arrays:
                    array.close()
                self.assert_same(stores[0][name][...], model)

    def test_memory_and_pages_follow_what_is_picked(self):
        store = larder.Store("ram")
        vast = store.create("vast", (2**20, 2**20), page_shape=(16, 16))
        some = np.array([5, 2**19, -1])
        vast[np.ix_(some, some)] = np.arange(9).reshape(3, 3)
        self.assertEqual(store.stats()[0].blobs, 9)
        self.assertEqual(vast[some, some].tolist(), [0, 4, 8])
        self.assertEqual(vast[:: 2**19, 5].tolist(), [0, 3])
        line = store.create("line", 2**21)
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        line[:] = 1
        line[::2] = 2
        self.assertLess(tracemalloc.get_traced_memory()[1], 2**20)
        self.assertEqual(line[...].sum(), 3 * 2**20)
