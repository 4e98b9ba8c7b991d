"""The Python package's dtypes and fill values, against NumPy and zarr-python."""

import warnings

import larder
import numpy as np
from file_test import TYPES, FileTest, needs_peers, sample

PAIR = np.dtype([("id", "i4"), ("mass", "f8")])
MIXED = np.dtype(
    [
        ("at", [("x", "f4"), ("is_set", "?")]),
        ("tag", "S3"),
        ("é's", "U2"),
        ("when", "M8[10s]"),
        ("z", "c8"),
    ]
)
PADDED = np.dtype([("kind", "i1"), ("mass", "f8"), ("spin", "f4", (2, 3)), ("n", "u2")], align=True)


def table(dtype, shape=(5, 4)):
    made = np.zeros(shape, dtype)
    for name in dtype.names:
        field = made[name]
        numbers = np.arange(field.size).reshape(field.shape) % 90 + 1
        made[name] = table(field.dtype, shape) if field.dtype.names else numbers.astype(field.dtype)
    return made


class Fills(FileTest):
    def test_one_that_fits_is_kept(self):
        cases = [(dtype, 1) for dtype in TYPES] + [
            ("u1", 255),
            ("i1", -128.0),
            ("u8", 2**64 - 1),
            ("i8", np.array(2**63 - 1)),
            ("f4", 0.1),
            ("f2", -np.inf),
            ("f8", np.nan),
            ("f8", -0.0),
            ("f8", 2**70),
            ("c8", 1 - 2j),
            ("?", np.True_),
            ("V3", b"a\0c"),
            (PAIR, (7, 0.5)),
            (PAIR, 2),
            (MIXED, ((1.5, True), b"ab", "é", "2020-01-01T00:00:10", 1j)),
        ]
        with larder.Store(self.folder) as store:
            for number, (dtype, fill) in enumerate(cases):
                store.create(str(number), 2, dtype, fill=fill).close()
                expected, array = np.array([fill, fill], dtype), store[str(number)]
                self.assertEqual(array[...].tobytes(), expected.tobytes(), (dtype, fill))
                self.assertEqual(array.fill_value.tobytes(), expected[0].tobytes())
            spun = store.create("spun", 1, PADDED, fill=(1, 2, [[1, 2, 3], 4], 5))[0]
            self.assertEqual(spun["spin"].tolist(), [[1, 2, 3], [4, 4, 4]])

    def test_one_that_does_not_fit_is_refused(self):
        cases = {
            "u1": [300, -1, 1.5, np.nan, np.int64(256), "1", [1], [1, 2], None, 1j],
            "i8": [2**63, np.uint64(2**63), float(2**63), np.inf],
            "u8": [2**64, -1],
            "?": [2, 0.5],
            "f2": [1e5, 1e-9],
            "f4": [1e39, -1e39, 1e-50, 1 + 1j],
            "f8": [10**400, "nan"],
            "c8": [1e39j],
            "V3": [1, b"ab", b"abcd"],
            PAIR: [(2**31, 0), (1,), 0.5],
            MIXED: [(0, b"abcd", 0, 0, 0), (0, 0, 0, "2020-01-01T00:00:01", 0)],
            PADDED: [(0, 0, [1, 2, 3], 0), (0, 0, 1e39, 0)],
        }
        store = larder.Store("ram")
        for dtype, fills in cases.items():
            for fill in fills:
                with self.subTest(dtype=dtype, fill=fill):
                    with self.assertRaisesRegex(larder.UsageError, "fill .* does not fit"):
                        store.create("a", 2, dtype, fill=fill)
        self.assertEqual(store.arrays(), [])


class Types(FileTest):
    def test_one_that_cannot_be_stored_is_refused(self):
        overlapping = {"names": ["a", "b"], "formats": ["i4", "i2"], "offsets": [0, 2]}
        titled = [(("a title", "a"), "i4")]
        store = larder.Store("ram")
        (self.folder / "raw").write_bytes(bytes(64))
        for dtype in ("O", "U3", "S3", "M8[s]", "V0", [], [("a", "O")], overlapping, titled):
            with self.assertRaisesRegex(larder.UsageError, "dtype .* cannot be stored"):
                store.create("a", 2, dtype)
            self.assertRaises(larder.UsageError, larder.open_file, self.folder / "raw", dtype=dtype)
        self.assertRaisesRegex(larder.UsageError, "whole numbers", store.create, "a", 2.5)

    def test_a_dtype_with_a_shape_adds_axes(self):
        values = sample((5, 3), "f4")
        with larder.Store(self.folder) as store:
            store.create("a", 5, ("f4", (3,)), page_shape=2, fill=1)[1:] = values[1:]
            values[0] = 1
            self.assertEqual(store["a"].chunks, (2, 3))
            self.assert_same(store["a"][...], values)
        values.tofile(self.folder / "raw")
        for shape in ((), (5,)):
            raw = larder.open_file(self.folder / "raw", dtype=("f4", (3,)), shape=shape)
            self.assert_same(raw[...], values)

    def test_it_outlasts_a_home_a_snapshot_and_a_conversion(self):
        thirds = np.arange(5, dtype=np.longdouble) / 3
        for number, values in enumerate((*map(table, (PAIR, MIXED, PADDED)), thirds, thirds * 1j)):
            home = self.folder / str(number)
            with larder.Store(home) as store:
                store["a"] = values
                store["a"].attrs["units"] = "m"
                store["a"].snapshot("b").close()
            self.larder("verify", home)
            self.assertIn("b", self.larder("ls", home).stdout)
            self.assert_same(larder.Store(home)["b"][...], values)
            self.assert_same(self.converted(home / "a"), values)
            self.larder("convert", home / "a", "copy.zarr", "--force")
            self.assert_same(larder.open_file(self.folder / "copy.zarr")[...], values)

    def test_records_in_files(self):
        for dtype in (MIXED, PADDED, PAIR.newbyteorder(">")):
            values = table(dtype)
            np.save(self.folder / "a.npy", np.asfortranarray(values))
            np.savez_compressed(self.folder / "a.npz", values)
            values.tofile(self.folder / "raw")
            raw = larder.open_file(self.folder / "raw", dtype=dtype, shape=values.shape)
            for array in (raw, *(larder.open_file(self.folder / f"a.np{end}") for end in "yz")):
                self.assertEqual(array.dtype, dtype)
                self.assert_same(array[1:, [3, 0]], values[1:, [3, 0]])

    def test_fields_by_name(self):
        model = table(PADDED)
        stores = [larder.Store(self.folder) for _ in "ab"]
        stores[0]["t"] = model
        one, other = (store["t"] for store in stores)
        one["mass"] = model["mass"] = [1, 2, 3, 4]
        other["spin", ::2] = model["spin"][::2] = [7, 8, 9]
        other[1, ["n", "kind"]] = model[["n", "kind"]][1] = (5, 6)
        one.close()
        other.close()
        array = stores[0]["t"]
        self.assert_same(array[...], model)
        self.assert_same(array["spin", [4, 1]], model["spin"][[4, 1]])
        self.assert_same(array[["n", "mass"]], model[["n", "mass"]])
        self.assertEqual((array[1, 2, "n"], array[1, 2]["kind"]), (5, 6))
        self.assert_same(larder.open_file(self.folder / "t", field="spin")[...], model["spin"])
        self.assertRaisesRegex(ValueError, "no field 'mas'", array.__getitem__, "mas")

    @needs_peers
    def test_zarr_python_and_larder_share_records(self):
        import zarr

        self.enterContext(warnings.catch_warnings(action="ignore"))
        # zarr-python can describe a field of times, but not write one.
        timeless = np.dtype([field for field in MIXED.descr if field[0] != "when"])
        for version in (2, 3):
            group = zarr.create_group(self.folder / str(version), zarr_format=version)
            store = larder.Store(self.folder / str(version))
            for number, dtype in enumerate((PAIR, timeless)):
                values = table(dtype)
                options = {"shape": (7, 4), "dtype": dtype, "chunks": (2, 3)}
                theirs = group.create_array(f"theirs{number}", fill_value=values[4, 3], **options)
                theirs[:5] = values
                with store[f"theirs{number}"] as opened:
                    self.assert_same(opened[...], theirs[...])
                    opened[::2] = values[0]
                self.assert_same(theirs[2], values[0])
                options = {"page_shape": (2, 3), "fill": values[4, 3], "compression": "zstd"}
                store.create(f"ours{number}", (7, 4), dtype, **options)[:5] = values
                ours = group[f"ours{number}"]
                # It cannot open a nested record of version 2, so it is given that field's bytes.
                self.assertEqual(ours.dtype == dtype, version == 3 or dtype == PAIR)
                self.assertEqual(ours.dtype.names, dtype.names)
                self.assert_same(ours[:5].view(dtype), values)
                self.assertEqual(ours[6].view(dtype)[0], values[4, 3])
            group.create_array("their_times", shape=1, dtype=MIXED)
            store.create("our_times", 1, MIXED)
            self.assertEqual(store["their_times"].dtype, MIXED)
            self.assertEqual(group["our_times"].dtype["when"], MIXED["when"])
            store["padded"] = table(PADDED)
            self.assert_same(store["padded"][...], table(PADDED))
            for name in ("kind", "mass", "n"):
                self.assert_same(group["padded"][...][name], table(PADDED)[name])

    def test_damaged_records_in_metadata(self):
        larder.Store(self.folder)["a"] = table(PADDED)
        metadata = self.folder / "a/zarr.json"
        whole = metadata.read_text()
        for old, new in (("'<f8'", "'|O8'"), ("'<f8'", "'<f4'"), ("'<f8'", "'<q8'"), ("t64", "t9")):
            metadata.write_text(whole.replace(old, new))
            self.assertRaises(larder.FormatError, larder.open_file, self.folder / "a")
