"""Codecs, filters, archives and element types, as their own libraries write them."""

import json
import os
import struct
import warnings
import zipfile

import numpy as np
from file_test import FileTest, needs_peers, sample

REALS = 280 + 9 * np.random.default_rng(3).standard_normal((7, 10))


def filter_cases():
    """Each is values, then a numcodecs filter's name and options."""
    whole = (REALS * 100).astype("i4")
    return [
        (whole, "Delta", {"dtype": "<i4"}),
        (whole // 20 % 50, "Delta", {"dtype": "<i4", "astype": "i1"}),
        (REALS.astype("f4"), "Delta", {"dtype": "<f4"}),
        (REALS.astype("f4"), "BitRound", {"keepbits": 6}),
        (REALS, "FixedScaleOffset", {"offset": 280, "scale": 100, "dtype": "f8", "astype": "i2"}),
        (REALS, "FixedScaleOffset", {"offset": 0.3, "scale": 7, "dtype": "f8", "astype": "f4"}),
        (whole, "FixedScaleOffset", {"offset": 9, "scale": 0.3, "dtype": "i4", "astype": "u2"}),
        (REALS, "Quantize", {"digits": 2, "dtype": "f8"}),
        (REALS > 280, "PackBits", {}),
    ]


BYTE_CODECS = [
    ("LZ4", {}),
    ("BZ2", {}),
    ("LZMA", {}),
    ("LZMA", {"format": 2}),
    ("Shuffle", {"elementsize": 8}),
    ("Fletcher32", {}),
]


@needs_peers
class Zarr(FileTest):
    def written(self, values, **options):
        import zarr

        path = self.folder / "a.zarr"
        with warnings.catch_warnings(action="ignore"):
            zarr.create_array(path, data=values, chunks=(4, 6), overwrite=True, **options)
            return zarr.open_array(path)[...]

    def test_both_spellings_of_each(self):
        import numcodecs
        from zarr.codecs import numcodecs as wrapped

        for version, module in ((2, numcodecs), (3, wrapped)):
            cases = [("filters", *case) for case in filter_cases()]
            cases += [("compressors", REALS, *case) for case in BYTE_CODECS]
            for role, values, name, options in cases:
                with self.subTest(version=version, name=name, **options):
                    with warnings.catch_warnings(action="ignore"):
                        codec = getattr(module, name)(**options)
                    expected = self.written(values, zarr_format=version, **{role: [codec]})
                    self.assert_same(self.converted("a.zarr"), expected)

    def test_a_chain_in_the_other_byte_order(self):
        import numcodecs

        filters = [
            numcodecs.FixedScaleOffset(280, 100, ">f8", ">i4"),
            numcodecs.Delta(">i4", ">i2"),
            numcodecs.Shuffle(2),
            numcodecs.Fletcher32(),
        ]
        expected = self.written(REALS.astype(">f8"), zarr_format=2, filters=filters, order="F")
        self.assert_same(self.converted("a.zarr"), expected)

    def test_damage_is_found(self):
        import numcodecs

        for name in ("LZ4", "BZ2", "LZMA", "Fletcher32"):
            codec = getattr(numcodecs, name)()
            self.written(REALS, zarr_format=2, compressors=codec)
            chunk = self.folder / "a.zarr/0.1"
            chunk.write_bytes(chunk.read_bytes()[:-9])
            self.assert_refused("a.zarr", "'0.1'", "damaged")
            chunk.write_bytes(codec.encode(np.zeros(2000)))
            self.assert_refused("a.zarr", "'0.1'", "inflates past")

    def test_nested_keys_that_the_metadata_does_not_mention(self):
        values = REALS.copy()
        keys = {"name": "v2", "separator": "/"}
        for has_first_chunk in (True, False):
            values[:4, :6] *= has_first_chunk
            self.written(values, zarr_format=2, chunk_key_encoding=keys)
            path = self.folder / "a.zarr/.zarray"
            metadata = json.loads(path.read_text())
            del metadata["dimension_separator"]
            path.write_text(json.dumps(metadata))
            self.assert_same(self.converted("a.zarr"), values)
        (self.folder / "a.zarr/1.1").write_bytes(b"")
        self.assert_refused("a.zarr", "dimension_separator")

    def test_zipped(self):
        import zarr

        with warnings.catch_warnings(action="ignore"):
            with zarr.storage.ZipStore(self.folder / "a.zip", mode="w") as store:
                array = zarr.create_array(store, name="g/a", data=REALS * 0, chunks=(4, 6))
                array[:] = REALS + 1
                array[:] = REALS
        self.assert_same(self.converted("a.zip", "--dataset", "g/a"), REALS)
        self.assertTrue(self.json_of("verify", "a.zip")["ok"])
        self.written(REALS, shards=(8, 6))
        with zipfile.ZipFile(self.folder / "b.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("__MACOSX/._a.zarr", "noise")
            for path in (self.folder / "a.zarr").rglob("*"):
                archive.write(path, path.relative_to(self.folder))
        self.assert_same(self.converted("b.zip"), REALS)


class Npz(FileTest):
    def test_members(self):
        large = np.asfortranarray(sample((900, 1000)))
        for save in (np.savez, np.savez_compressed):
            save(self.folder / "a.npz", small=REALS, large=large)
            self.assert_same(self.converted("a.npz", "--dataset", "small"), REALS)
            self.assert_same(self.converted("a.npz", "--dataset", "large"), large)
            self.assert_refused("a.npz", "'large', 'small'")
            data = bytearray((self.folder / "a.npz").read_bytes())
            data[len(data) // 2] ^= 1
            (self.folder / "a.npz").write_bytes(data)
            self.assert_refused("a.npz", "'large.npy'", options=("--dataset", "large"))
            (self.folder / "a.npz").write_bytes(data[:-40])
            self.assert_refused("a.npz", "truncated")

    def test_a_member_that_expands_past_its_size(self):
        np.save(self.folder / "a.npy", REALS)
        honest = (self.folder / "a.npy").read_bytes()
        with zipfile.ZipFile(self.folder / "a.npz", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.npy", honest + bytes(2**26))
        self.assert_refused("a.npz", "expands", str(len(honest)))
        sizes = (struct.pack("<I", len(honest) + more) for more in (2**26, 0))
        (self.folder / "a.npz").write_bytes((self.folder / "a.npz").read_bytes().replace(*sizes))
        self.assert_refused("a.npz", "expands past its declared size")


def records():
    inner = np.dtype([("x", "f4"), ("y", ">i2")], align=True)
    fields = [("name", "S5"), ("mass", ">f8"), ("at", inner), ("spin", "f4", (2, 3)), ("é", "?")]
    table = np.zeros((7, 10), fields)
    table["mass"], table["at"]["y"], table["é"] = REALS, REALS * 3, REALS > 280
    table["spin"] = sample((7, 10, 2, 3))
    return table


class Records(FileTest):
    def check(self, source, table, *options):
        fields = {"mass": table["mass"], "at.y": table["at"]["y"], "spin": table["spin"]}
        for name, values in (fields | {"é": table["é"]}).items():
            self.assert_same(self.converted(source, "--field", name, *options), values)
        self.assert_refused(source, "structured", "'mass'", options=options)
        self.assert_refused(source, "no field 'mas'", options=("--field", "mas", *options))
        self.assert_refused(source, "not numbers", options=("--field", "name", *options))

    def test_npy(self):
        for table in (records(), np.asfortranarray(records())):
            np.save(self.folder / "a.npy", table)
            self.check("a.npy", table)
        table = np.zeros(40_000, [("text", "U60"), ("when", "M8[s]"), (("a title", "n"), "i4")])
        table["n"] = np.arange(table.size)
        np.savez(self.folder / "a.npz", table)
        self.assert_same(self.converted("a.npz", "--field", "n"), table["n"])
        np.save(self.folder / "a.npy", REALS)
        self.assert_refused("a.npy", "no records", options=("--field", "mass"))

    @needs_peers
    def test_hdf5(self):
        import h5py

        with h5py.File(self.folder / "a.h5", "w") as file:
            file.create_dataset("t", data=records(), chunks=(3, 4), compression="gzip")
        self.check("a.h5", records(), "--dataset", "t")


@needs_peers
class Hdf5(FileTest):
    def test_filters_that_need_plug_ins(self):
        import h5py
        import hdf5plugin
        import numcodecs

        values = sample((70, 100))
        filters = {
            "lzf": {"compression": "lzf", "shuffle": True},
            "zstd": hdf5plugin.Zstd(),
            "blosc": hdf5plugin.Blosc(),
            "bzip2": {**hdf5plugin.BZip2(), "fletcher32": True},
        }
        with h5py.File(self.folder / "a.h5", "w") as file:
            for name, options in filters.items():
                made = file.create_dataset(name, data=values, chunks=(32, 40), **options)
                self.assertLess(made.id.get_storage_size(), values.nbytes)
            short = file.create_dataset("short", (99,), "f8", chunks=(99,), **filters["zstd"])
            short.id.write_direct_chunk((0,), numcodecs.Zstd().encode(values[0, :9]))
            file.create_dataset("other", data=values, **hdf5plugin.Bitshuffle())
        for name in filters:
            self.assert_same(self.converted("a.h5", "--dataset", name), values)
        self.assert_refused("a.h5", "cut short", options=("--dataset", "short"))
        self.assert_refused("a.h5", "HDF5_PLUGIN_PATH", options=("--dataset", "other"))

    def test_array_elements_and_bitfields(self):
        import h5py

        values = sample((7, 2, 5))
        with h5py.File(self.folder / "a.h5", "w") as file:
            file.create_dataset("a", (7,), (">f8", (2, 5)))[...] = values
            space = h5py.h5s.create_simple((3,))
            bits = h5py.h5d.create(file.id, b"bits", h5py.h5t.STD_B16BE, space)
            bits.write(space, space, np.array([1, 258, 65535], "u2"), h5py.h5t.NATIVE_B16)
        self.assert_same(self.converted("a.h5", "--dataset", "a"), values)
        found = self.converted("a.h5", "--dataset", "bits")
        self.assert_same(found, np.array([1, 258, 65535], "u2"))

    def test_the_complex_type_is_read_or_its_release_is_named(self):
        import h5py

        if not hasattr(h5py.h5t, "COMPLEX_IEEE_F64LE"):
            self.skipTest("this h5py has no HDF5 2")
        values = sample((4,), "c16")
        with h5py.File(self.folder / "a.h5", "w") as file:
            space = h5py.h5s.create_simple((4,))
            made = h5py.h5d.create(file.id, b"z", h5py.h5t.COMPLEX_IEEE_F64LE, space)
            made.write(space, space, values, h5py.h5t.COMPLEX_IEEE_F64LE)
        if int(os.environ["HDF5_RELEASE"].partition(".")[0]) >= 2:
            self.assert_same(self.converted("a.h5"), values)
        else:
            self.assert_refused("a.h5", "2.0 for its complex type")

    def test_a_virtual_dataset_needs_its_sources(self):
        import h5py

        (self.folder / "in").mkdir()
        layout = h5py.VirtualLayout((2, 10), "f8")
        for row, name in enumerate(("100%.h5", "second.h5")):
            with h5py.File(self.folder / "in" / name, "w") as file:
                file.create_dataset("x", data=np.repeat(REALS[row, 0], 10), compression="lzf")
            layout[row] = h5py.VirtualSource(name.replace("%", "%%"), "x", (10,))
        with h5py.File(self.folder / "in/all.h5", "w") as file:
            file.create_virtual_dataset("x", layout)
        self.assert_same(self.converted("in/all.h5"), np.repeat(REALS[:2, :1], 10, axis=1))
        with h5py.File(self.folder / "in/second.h5", "w") as file:
            file["y"] = 1
        self.assert_refused("in/all.h5", "'second.h5'", "no dataset 'x'")
        (self.folder / "in/second.h5").unlink()
        self.assert_refused("in/all.h5", "'second.h5' is missing")
        self.assertIn("second.h5", self.larder("verify", "in/all.h5", status=1).stdout)

    def test_a_short_variable_has_the_length_of_its_unlimited_dimension(self):
        import netCDF4

        with netCDF4.Dataset(self.folder / "a.nc", "w") as file:
            file.createDimension("t", None)
            file.createDimension("x", 3)
            file.createGroup("g").createVariable("long", "f8", ("t", "x"))[:] = REALS[:, :3]
            file.createVariable("t", "i4", "t")[:] = [1, 2]
            file.createVariable("marked", "f8", ("t", "x"), fill_value=-1)[:] = REALS[:4, :3]
            file.createVariable("bare", "i2", ("t", "x"), fill_value=False)[:] = [[1, 2, 3]]
            file.createVariable("empty", "f4", ("t", "x"))
        with netCDF4.Dataset(self.folder / "a.nc") as file:
            file.set_auto_mask(False)
            for name in ("t", "marked", "bare", "empty"):
                self.assertEqual(len(file[name]), 7)
                self.assert_same(self.converted("a.nc", "--dataset", name), file[name][:])
