"""The Python package, against NumPy and zarr-python."""

import json
import multiprocessing
import os
import pickle
import random
import unittest
import warnings

import larder
import numpy as np
from file_test import FileTest, needs_peers, sample
from programs import needs_ledger


def random_key(draw, shape):
    def bound(extent):
        return draw.choice([None, draw.randint(-extent - 1, extent + 1)])

    items = [
        draw.randrange(-extent, extent)
        if draw.random() < 0.3
        else slice(bound(extent), bound(extent), draw.choice([None, None, 2, 5, -1, -3]))
        for extent in shape
    ]
    first = draw.randint(0, len(shape))
    items[first : draw.randint(first, len(shape))] = draw.choice([[], [...], [None, ...]])
    return tuple(items) if ... in items else tuple(items[:first])


class Package(FileTest):
    def test_slices_as_numpy_does(self):
        draw = random.Random(4)
        model = np.full((7, 11, 5), 3, "i4")
        with larder.Store("ram:100, spill") as store:
            array = store.create("a", model.shape, "i4", page_shape=(2, 4, 3), fill=3)
            for step in range(400):
                key = random_key(draw, model.shape)
                values = step if step % 3 == 0 else sample(np.shape(model[key]), "i4") + step
                model[key] = array[key] = values
                key = random_key(draw, model.shape)
                self.assert_same(np.asarray(array[key]), np.asarray(model[key]))
            self.assert_same(np.asarray(array), model)
            for key in (7, (0, 0, 0, 0), [1, 7], 1.0, (..., ...)):
                self.assertRaises(IndexError, array.__getitem__, key)

    def test_attributes_and_dimension_names(self):
        values = {"units": "°C", "range": [1.5, -np.inf], "runs": [1, 2], "more": {"a": [None]}}
        with larder.Store(self.folder) as store, store.create("a", (2, 3), "i2") as array:
            array.attrs.update(values | {"scale_factor": np.float32(0.5), "gone": True})
            del array.attrs["gone"]
            array.dimension_names = ("y", "x")
            array[:] = 3
            self.assertRaises(larder.UsageError, setattr, array, "dimension_names", "y")
        with self.assertWarnsRegex(UserWarning, "scale_factor"):
            stored = larder.open_file(self.folder / "a")
        self.assertEqual(dict(stored.attrs), values | {"scale_factor": 0.5})
        self.assertRaises(larder.UsageError, stored.attrs.pop, "units")
        decoded = larder.open_file(self.folder / "a", decode=True)
        self.assertEqual((dict(decoded.attrs), decoded.dimension_names), (values, ("y", "x")))
        self.assert_same(decoded[...], np.full((2, 3), 1.5))

    def test_a_field_of_a_large_compressed_member(self):
        table = np.zeros(2_000_000, [("n", "i4"), ("x", "f8")])
        table["n"][::1000] = 7
        np.savez_compressed(self.folder / "a.npz", table=table)
        column = larder.open_file(self.folder / "a.npz", "table", field="n")
        for part in (np.s_[900_000:1_000_001], np.s_[:2000], np.s_[-2000:]):
            self.assert_same(column[part], table["n"][part])

    @needs_peers
    def test_xarray_opens_a_home_that_it_had_consolidated(self):
        import xarray

        for version in (2, 3):
            home = self.folder / str(version)
            with warnings.catch_warnings(action="ignore"):
                xarray.Dataset({"old": ("x", [1]), "gone": ("x", [2])}).to_zarr(
                    home, zarr_format=version
                )
                with larder.Store(home) as store:
                    store.create("wide", (3, 3), nested_keys=True, page_shape=(1, 2))[1] = 5
                    store.create("long", 9, "i4", compression="zstd")[:] = np.arange(9)
                    store.create("structs", 2, "V12")
                    store.open("old").attrs["units"] = "m"
                    store.erase("gone")
                found = xarray.open_zarr(home).load()
            self.assertEqual(set(found), {"old", "wide", "long", "structs"})
            self.assertEqual((found.wide.sum(), found.long[0], found.old.units), (15, 0, "m"))

    def test_a_store_is_a_mapping_of_arrays(self):
        for store in (larder.Store("ram"), larder.Store(self.folder)):
            self.assertTrue(store)
            store["g/a"] = sample((6, 5), "i2")
            store.put("blobs", "b", b"x")
            self.assertEqual((list(store), len(store), list(dict(store))), (["g/a"], 1, ["g/a"]))
            with store["g/a"] as array:
                self.assertEqual((array.size, array.nbytes, array.chunks), (30, 60, (6, 5)))
                self.assert_same(array[...], sample((6, 5), "i2"))
            self.assertRaisesRegex(larder.UsageError, "exists", store.__setitem__, "g/a", [1])
            del store["g/a"]
            for name in ("g/a", "g", "blobs", "", 0):
                self.assertRaises(KeyError, store.__getitem__, name)

    def test_stats_have_the_packing_beside_a_tuple_of_nine(self):
        store = larder.Store("packed:1MiB")
        store["a"] = np.arange(2**14)
        (tier,) = pickle.loads(pickle.dumps(store.stats()))
        name, _, used, *others = tier
        self.assertEqual((name, len(others), tier.used), ("packed", 6, used))
        self.assertEqual((tier.unpacked, tier.packing.bytes_in), (2**17, 2**17))
        self.assertEqual(tier.packing.ratio, 2**17 / tier.packing.bytes_out)
        self.assertGreater(tier.packing.ratio, 4)

    def test_checkpoints(self):
        self.run_program("WRITE_CHECKPOINTS", "dir:.", "runs/heat", 1, 2, 30, 4)
        self.run_program("WRITE_CHECKPOINTS", "dir:.", "wave", -1)
        store = larder.Store(self.folder)
        store["plain/step-1/u"] = [1]
        self.assertEqual(store.checkpoint_names(), ["runs/heat", "wave"])
        self.assertEqual(store.checkpoint_steps("runs/heat"), [2, 30, 4])
        latest = pickle.loads(pickle.dumps(store.open_checkpoint("runs/heat")))
        self.assertEqual((latest.step, list(latest)), (4, ["solver/v", "u"]))
        self.assert_same(latest["u"][...], np.arange(400.0, 424).reshape(4, 6))
        earlier = store.open_checkpoint("runs/heat", 2)["solver/v"]
        pickled = pickle.dumps(earlier)
        self.assertEqual(pickle.loads(pickled)[1, 1], 207)
        self.assertRaisesRegex(larder.UsageError, "only read", earlier.__setitem__, 0, 1)
        self.assertRaises(KeyError, latest.__getitem__, "w")
        self.assertRaisesRegex(larder.UsageError, "2, 30, 4", store.open_checkpoint, "runs/heat", 1)
        self.assertRaisesRegex(larder.UsageError, "'wave'", store.open_checkpoint, "heat")
        self.run_program("WRITE_CHECKPOINTS", "dir:.", "runs/heat", 5)
        self.assertRaises(larder.StoreError, earlier.__getitem__, 0)
        self.assertRaisesRegex(larder.StoreError, "removed", pickle.loads, pickled)
        (self.folder / "runs/heat/step-4/u/1.0").unlink()
        self.assertRaisesRegex(larder.FormatError, "chunk files", latest.__getitem__, "u")

    def test_the_findings_and_places_of_a_report(self):
        def load(**more):
            root = {"name": "", "parent": 0, "places": {}}
            data = {"format": "larder-report", "version": 1, "shelves": [root], **more}
            (self.folder / "run.json").write_text(json.dumps(data))
            return larder.load_report(self.folder / "run.json")

        self.assertEqual(load().findings, [])
        (found,) = load(findings=[{"kind": "growth", "label": "history", "bytes": 9}]).findings
        self.assertEqual((found.kind, found.label, found["bytes"]), ("growth", "history", 9))
        for damaged in (3, ["growth"], [{"kind": "growth"}]):
            self.assertRaises(larder.FormatError, load, findings=damaged)
        self.assertEqual(load().usage("", "pinned"), larder.Usage())
        self.assertRaisesRegex(larder.UsageError, "'devise'.*device", load().usage, "", "devise")

    def test_a_page_is_a_blob(self):
        with larder.Store(self.folder) as store, store.create("y", 10, page_shape=4) as y:
            y[:] = np.arange(10)
        with larder.Store(f"dir:{self.folder}") as store:
            self.assertEqual(store.arrays(), ["y"])
            self.assertEqual(list(np.frombuffer(store.get("y", 1))), [4, 5, 6, 7])
            self.assertIsNone(store.get("y", 3))
            store.put("y", 0, np.ones(4))
            self.assertEqual(list(store.open("y")[2:6]), [1, 1, 4, 5])
        self.assertRaisesRegex(larder.UsageError, "closed", store.list, "y")

    def test_a_file_is_only_read(self):
        np.save(self.folder / "x.npy", sample((4, 3)))
        array = larder.open_file(self.folder / "x.npy")
        self.assert_same(array[1:, ::2], sample((4, 3))[1:, ::2])
        self.assertRaisesRegex(larder.UsageError, "only read", array.__setitem__, 0, 1)
        self.assertRaisesRegex(larder.StoreError, "none.npy", larder.open_file, "none.npy")

    @needs_peers
    def test_zarr_python_reads_what_blosc_packed_in_either_version(self):
        import zarr

        values = np.sin(np.arange(30000) / 999).reshape(300, 100)
        for version in (2, 3):
            home = self.folder / str(version)
            zarr.create_group(home, zarr_format=version)
            with larder.Store(f"packed:1MiB, dir:{home}") as store:
                store.create("u", values.shape, compression="blosc")[:] = values
            self.assert_same(zarr.open_group(home)["u"][...], values)
            self.assertLess((home / "u/0.0").stat().st_size, 0.9 * values.nbytes)

    @needs_peers
    def test_zarr_python_and_larder_change_each_others_arrays(self):
        import zarr

        with larder.Store(self.folder) as store:
            options = {"page_shape": (2, 3), "shard_shape": (4, 6), "compression": "zstd"}
            store.create("g/ours", (9, 8), "f4", fill=np.nan, **options)[1:8, 2:] = 5
            store.open("g/ours").snapshot("before")
        group = zarr.open_group(self.folder)
        expected = np.full((9, 8), np.nan, "f4")
        expected[1:8, 2:] = 5
        group["g/ours"][0] = 1
        self.assert_same(group["before"][...], expected)
        expected[0] = 1
        theirs = group.create_array("theirs", shape=(9, 8), dtype="f4", chunks=(4, 5))
        theirs[:] = expected
        with larder.Store(self.folder) as store:
            self.assert_same(store.open("g/ours")[...], expected)
            store.open("theirs")[3:, 4:6] = expected[3:, 4:6] = 8
        self.assert_same(theirs[...], expected)

    def in_forked_children(self, work, count):
        context = multiprocessing.get_context("fork")
        children = [context.Process(target=work, args=(i,), daemon=True) for i in range(count)]
        for child in children:
            child.start()
        for child in children:
            child.join(300)
        self.assertEqual([child.exitcode for child in children], [0] * count)

    def test_forked_children_keep_their_spilled_arrays_apart(self):
        store = larder.Store("ram:1KiB, spill")
        inherited = store.create("inherited", 4096, page_shape=512)
        inherited[...] = 7
        both_wrote = multiprocessing.get_context("fork").Barrier(2)

        def work(i):
            own = store.create("own", 4096, page_shape=512)
            own[...] = i
            inherited[1:] = i
            both_wrote.wait(300)
            self.assertTrue(np.all(own[...] == i) and inherited[0] == 7)

        self.in_forked_children(work, 2)
        self.assert_same(inherited[...], np.full(4096, 7.0))

    def test_forked_children_write_over_what_the_parent_had_not_synced(self):
        with larder.Store(f"ram:1MiB, dir:{self.folder}") as store:
            rows = store.create("rows", (4, 2))
            rows[...] = 9

            def work(i):
                rows[i] = i
                rows.sync()

            self.in_forked_children(work, 3)
            rows.close()
            self.assertEqual(store.open("rows")[:, 0].tolist(), [0, 1, 2, 9])

    @needs_peers
    def test_h5py_writes(self):
        import h5py

        with h5py.File(self.folder / "f.h5", "w") as file:
            file.create_dataset("u", data=sample((30, 20)), chunks=(7, 7), compression="gzip")
            file.flush()
        self.assertEqual(larder.list_datasets(self.folder / "f.h5"), ["u"])
        self.assert_same(larder.open_file(self.folder / "f.h5")[5:, 3], sample((30, 20))[5:, 3])

    @needs_ledger
    @unittest.skipUnless("SHELVES" in os.environ, "the examples were not built")
    def test_a_report(self):
        self.run_program("SHELVES", LARDER_REPORT="run.json")
        report = larder.load_report(self.folder / "run.json")
        self.assertEqual(report.usage().peak, report.data["places"]["device"]["peak"])
        self.assertGreater(report.usage("solver").peak, 0)
        self.assertTrue(any(path.startswith("solver/") for path in report.shelves))
        (self.folder / "other.json").write_text("[1]")
        self.assertRaises(larder.FormatError, larder.load_report, self.folder / "other.json")
