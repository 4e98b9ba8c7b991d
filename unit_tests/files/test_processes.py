"""The Python package with pickles, Dask, xarray, and threads that outlive the program."""

import copy
import importlib.util
import os
import pickle
import shutil
import sys
import unittest
from unittest import mock

import larder
import numpy as np
from file_test import FileTest, needs_peers, sample

needs_dask = unittest.skipUnless(
    importlib.util.find_spec("dask") or os.environ.get("CI"), "this Python lacks Dask"
)
VALUES = sample((12, 100))

DAEMONS = """
import sys, threading
import numpy as np
import larder

store = larder.Store("ram:8MiB, dir:home")
kept = store.create("kept", 100)
memory = larder.Store("ram")
busy = memory.create("busy", 2**18, page_shape=2**15)
np.save("a.npy", np.ones(9))
calls = [
    lambda: busy[...],
    lambda: busy.__setitem__(slice(None, None, 2), 1),
    lambda: busy.attrs.update(a=1),
    lambda: busy.dimension_names,
    lambda: (busy.snapshot("copy").close(), memory.erase("copy")),
    lambda: (memory.put("t", "b", b"x"), memory.get("t", "b"), memory.list("t")),
    lambda: (kept[::3], store.arrays(), "kept" in store, store.checkpoint_steps("none")),
    lambda: (memory["busy"].sync(), memory.sync()),
    lambda: larder.Store("ram").create("a", 9),
    lambda: (larder.open_file("a.npy")[:], larder.list_datasets("a.npy")),
]
started = [threading.Event() for _ in calls]

def repeat(call, event):
    while True:
        call()
        event.set()

for pair in zip(calls, started):
    threading.Thread(target=repeat, args=pair, daemon=True).start()
assert all(event.wait(200) for event in started)
kept[:] = 7
sys.exit(3)
"""


class Pickles(FileTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.chdir, os.getcwd())
        (self.folder / "here, now").mkdir()
        os.chdir(self.folder / "here, now")

    def test_they_open_from_another_folder_with_every_write(self):
        store = larder.Store("ram:1MiB, dir:run")
        array = store.create("g/a", VALUES.shape, page_shape=(4, 50))
        array[...] = VALUES
        store.put("tag", "blob", b"bytes")
        np.save("a.npy", VALUES)
        VALUES.astype(">f4").tofile("raw")
        files = [larder.open_file("a.npy"), larder.open_file("raw", dtype=">f4", shape=(12, 100))]
        os.chdir(self.folder)
        first = pickle.dumps([array, array.snapshot("b"), *files])
        for loaded in pickle.loads(pickle.dumps(pickle.loads(first))):
            self.assertEqual(loaded[...].tolist(), VALUES.tolist())
        self.assertEqual(pickle.loads(pickle.dumps(store)).get("tag", "blob"), b"bytes")
        loaded = pickle.loads(pickle.dumps(store))
        store.put("tag", "later", b"too")
        self.assertEqual(loaded.get("tag", "later"), b"too")
        self.assertEqual(os.listdir(), ["here, now"])

    def test_each_side_sees_the_others_later_writes(self):
        array = larder.Store("ram:1MiB, dir:run").create("a", 4)
        array[:] = 1
        other = pickle.loads(pickle.dumps(array))
        other[0] = 2
        self.assertEqual(array[:].tolist(), [2, 1, 1, 1])
        array[:] = 3
        other[1] = 4
        self.assertEqual([array[:].tolist(), other[:].tolist()], [[3, 4, 3, 3]] * 2)

    def test_what_no_other_process_can_reach_is_refused(self):
        store = larder.Store("ram")
        for thing in (store, store.create("a", 3)):
            self.assertRaisesRegex(larder.UsageError, "no home", pickle.dumps, thing)
        pickled = pickle.dumps(larder.Store("dir:run").create("a", 3))
        shutil.rmtree("run")
        self.assertRaisesRegex(larder.StoreError, "run.* is no folder", pickle.loads, pickled)
        self.assertEqual(os.listdir(), [])

    @unittest.skipUnless(os.environ["HAS_S3"] == "1", "this build has no S3")
    def test_one_of_a_bucket_has_no_credentials(self):
        from seaweed import variables_for
        from servers import Front, InMemory

        front = Front(InMemory())
        self.addCleanup(front.close)
        variables = variables_for(front.url, self.folder)
        with mock.patch.dict(os.environ, variables), larder.Store("s3://bucket/run") as store:
            array = store.create("a", VALUES.shape, page_shape=(4, 50))
            array[::2] = VALUES[::2]
            pickled = pickle.dumps((store, array))
            pickled_file = pickle.dumps(larder.open_file("s3://bucket/run/a"))
            for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
                self.assertNotIn(variables[name].encode(), pickled + pickled_file)
            other_store, other = pickle.loads(pickled)
            other[1::2] = VALUES[1::2]
            for each in (array, other_store["a"], pickle.loads(pickled_file)):
                self.assert_same(each[...], VALUES)

    def test_copies(self):
        array = larder.Store("ram").create("a", 2)
        copy.deepcopy(array)[0] = 1
        with copy.copy(array) as twin:
            twin[1] = 2
        self.assertEqual(array[:].tolist(), [0, 2])


class Libraries(FileTest):
    def setUp(self):
        super().setUp()
        self.store = larder.Store(self.folder / "run")
        self.store.create("a", VALUES.shape, page_shape=(4, 100))[...] = VALUES
        self.array = self.store["a"]

    def assert_reads_one_page(self, work, expected):
        before = self.store.stats()[-1].bytes_read
        self.assertEqual(work(), expected)
        self.assertLess(self.store.stats()[-1].bytes_read - before, VALUES.nbytes / 2)

    def test_numpy(self):
        self.assert_reads_one_page(
            lambda: (np.shape(self.array), np.size(self.array)), (VALUES.shape, 1200)
        )
        self.assertEqual(np.mean(self.array), VALUES.mean())
        self.assert_same(np.concatenate([self.array, VALUES]), np.concatenate([VALUES, VALUES]))
        self.assert_same(np.sqrt(self.array), np.sqrt(VALUES))
        self.assertRaises(TypeError, np.copyto, self.array, VALUES)

    @needs_dask
    def test_dask(self):
        import dask.array

        def lazy():
            return dask.array.from_array(self.array, chunks=self.array.chunks)

        self.assert_reads_one_page(lambda: lazy()[5].sum().compute(), VALUES[5].sum())
        name = lazy().name
        self.array[0, 0] = VALUES[0, 0]
        self.assertNotEqual(lazy().name, name)
        target = self.store.create("twice", VALUES.shape, page_shape=(5, 50))
        options = {"scheduler": "processes", "num_workers": 2, "chunksize": 1}
        dask.array.store(2 * lazy(), target, lock=False, **options)
        self.assert_same(target[...], 2 * VALUES)
        in_memory = larder.Store("ram").create("a", 9, fill=2, page_shape=4)
        self.assertEqual(dask.array.from_array(in_memory).sum().compute(), 18)

    @needs_peers
    @needs_dask
    def test_xarray(self):
        import xarray

        def wrapped():
            return xarray.DataArray(self.array, dims=("y", "x"), coords={"y": np.arange(12) / 2})

        self.assert_reads_one_page(lambda: float(wrapped().sel(y=2.5).sum()), VALUES[5].sum())
        self.assert_reads_one_page(lambda: float(wrapped().chunk(y=4)[1, 2]), VALUES[1, 2])
        self.assert_reads_one_page(
            lambda: wrapped().to_dataset(name="a").isel(y=[3, 0], x=[1, 2]).a.values.tolist(),
            VALUES[[3, 0], 1:3].tolist(),
        )
        plain = wrapped().copy(data=VALUES)
        for work in (
            lambda each: each.mean("x"),
            lambda each: (each + 1).T,
            lambda each: each.T,
            lambda each: each.astype("f4"),
            lambda each: each.where(each > 50),
            lambda each: each.rolling(y=2).sum(),
            lambda each: each.load(),
            lambda each: each.to_dataset(name="a").compute(),
            lambda each: xarray.concat([each, each], "t"),
        ):
            xarray.testing.assert_identical(work(wrapped()), work(plain))
        self.assertIn("y: 12", repr(wrapped()))
        wrapped().copy()[0] = -1
        self.assert_same(self.array[...], VALUES)


class Exit(FileTest):
    def test_daemon_threads_in_every_call_neither_abort_it_nor_lose_a_write(self):
        os.environ["PYTHON"] = sys.executable
        for _ in range(4):
            self.assertEqual(self.run_program("PYTHON", "-c", DAEMONS, status=3).stderr, "")
            self.assertEqual(larder.open_file(self.folder / "home/kept")[:].tolist(), [7] * 100)
            shutil.rmtree(self.folder / "home")
