"""Array files as users have them: written here by their own libraries, or kept outside."""

import csv
import json
import os
import unittest
from pathlib import Path

import numpy as np
from file_test import FileTest, needs_peers

OUTSIDE = Path(os.environ["SAMPLE_DATA"])


def measurements(shape, dtype="f8"):
    """Values of every sign and size, no two alike, with gaps and infinities."""
    draw = np.random.default_rng(7)
    values = draw.standard_normal(shape) * 10.0 ** draw.integers(-20, 20, shape)
    values.flat[3::17] = np.nan
    values.flat[5::101] = -np.inf
    return values.astype(dtype)


class WrittenHere(FileTest):
    def test_npy_of_every_header_version_and_name(self):
        values = measurements((4589, 5))
        for major, name in enumerate(("v1.npy", "v2.npy", "UPPER CASE é.NPY"), start=1):
            with self.subTest(name):
                with open(self.folder / name, "wb") as file:
                    np.lib.format.write_array(file, values, version=(major, 0))
                self.assert_same(self.converted(name), values)

    def test_npy_of_every_layout(self):
        for values in (
            measurements((7, 37), ">f8"),
            np.asfortranarray(measurements((3, 4, 5), "f4")),
            np.arange(-500, 501, dtype="i2"),
            np.empty((0, 5)),
        ):
            with self.subTest(shape=values.shape):
                np.save(self.folder / "in.npy", values)
                self.assert_same(self.converted("in.npy"), values)

    def test_raw(self):
        values = measurements((7, 37), "f4")
        values.tofile(self.folder / "raw.bin")
        self.assert_same(self.converted("raw.bin", "--dtype", "float32", "--shape", "7x37"), values)

    def test_what_numpy_writes_and_larder_refuses(self):
        np.save(self.folder / "records.npy", np.zeros(3, [("x", "f8"), ("n", "i4")]))
        self.assert_refused("records.npy", "structured dtype")
        np.savez(self.folder / "two.npz", a=[1], b=[2])
        self.assert_refused("two.npz", "several arrays")
        np.save(self.folder / "short.npy", measurements((7, 37)))
        size = (self.folder / "short.npy").stat().st_size
        os.truncate(self.folder / "short.npy", size - 9)
        self.assert_refused("short.npy", f"expected {size}", f"found {size - 9}")

    @needs_peers
    def test_zarr(self):
        import numcodecs
        import zarr

        values = measurements((10, 10), "f4")
        cases = {
            "plain": {"compressors": None},
            "zstd": {"compressors": zarr.codecs.ZstdCodec(checksum=True)},
            "transposed": {
                "compressors": None,
                "filters": zarr.codecs.TransposeCodec(order=(1, 0)),
            },
            "sharded": {"compressors": zarr.codecs.GzipCodec(), "shards": (8, 6)},
            "fortran": {"zarr_format": 2, "compressors": None, "order": "F"},
            "blosc": {"zarr_format": 2, "compressors": numcodecs.Blosc("zstd", shuffle=2)},
        }
        for name, options in cases.items():
            with self.subTest(name):
                path = self.folder / f"{name}.zarr"
                zarr.create_array(path, name="group/array", data=values, chunks=(4, 3), **options)
                self.assert_same(self.converted(path, "--dataset", "group/array"), values)
                self.assert_same(self.converted(path / "group/array"), values)
        metadata = self.folder / "plain.zarr/group/array/zarr.json"
        codecs = {"codecs": [{"name": "numcodecs.pcodec", "configuration": {"level": 8}}]}
        metadata.write_text(json.dumps(json.loads(metadata.read_text()) | codecs))
        self.assert_refused(metadata.parent, "pcodec")

    @needs_peers
    def test_hdf5(self):
        import h5py

        values = measurements((7, 37))
        cases = {
            "contiguous": {},
            "gzip": {"chunks": (3, 10), "compression": "gzip", "shuffle": True},
            "checked": {"chunks": (7, 1), "fletcher32": True, "maxshape": (None, 37)},
        }
        with h5py.File(self.folder / "run.h5", "w") as file:
            for name, options in cases.items():
                file.create_dataset(f"fields/{name}", data=values, **options)
        for name in cases:
            self.assert_same(self.converted("run.h5", "--dataset", f"fields/{name}"), values)

    @needs_peers
    def test_netcdf_gives_the_stored_values(self):
        import netCDF4

        mask = np.random.default_rng(7).integers(-100, 58, (5, 180, 360), "i1")
        for version in ("NETCDF3_CLASSIC", "NETCDF4"):
            with netCDF4.Dataset(self.folder / "mask.nc", "w", format=version) as file:
                for axis, extent in zip("ZYX", mask.shape, strict=True):
                    file.createDimension(axis, extent)
                    file.createVariable(axis, "f4", axis)[:] = np.arange(extent)
                basin = file.createVariable("basin", "i1", tuple("ZYX"), zlib=version == "NETCDF4")
                basin[:] = mask
                basin.missing_value = np.int8(-100)
            self.assert_same(self.converted("mask.nc", "--dataset", "basin"), mask)
            self.assert_same(
                self.converted("mask.nc", "--dataset", "Y"), np.arange(180, dtype="f4")
            )


@unittest.skipUnless(OUTSIDE.exists(), f"Larder_SAMPLE_DATA names no folder: {OUTSIDE}")
class KeptOutside(FileTest):
    def test_the_sample_files(self):
        causes = {
            "npy": ("structured dtype|expected .* found"),
            "npz": "several arrays",
            "zarr": "pcodec",
        }
        with open(OUTSIDE / "expected.tsv", encoding="utf-8") as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        self.assertGreater(len(rows), 20)
        for row in rows:
            with self.subTest(row["file"]):
                path = OUTSIDE / row["file"]
                if row["refused_because"]:
                    complaint = self.larder("convert", path, "x.npy", status=1).stderr
                    self.assertRegex(complaint.replace(str(path), ""), causes[path.suffix[1:]])
                    continue
                raw = ("--dtype", row["dtype"], "--shape", row["shape"])
                options = raw if path.suffix == ".bin" else ("--dataset", row["dataset"] or "/")
                found = self.converted(path, *options)
                self.assertEqual(found.dtype.name, row["dtype"])
                self.assertEqual("x".join(map(str, found.shape)), row["shape"])
                flat = found.astype(float).ravel()
                self.assertEqual(np.isnan(flat).sum(), int(row["nans"]))
                weights = np.arange(flat.size) % 251 + 1
                for name, terms in (("sum", flat), ("weighted_sum", flat * weights)):
                    error = abs(np.nansum(terms) - float(row[name]))
                    self.assertLessEqual(error, 1e-9 * float(row["abs_sum"]))

    def test_the_reported_files(self):
        with open(OUTSIDE / "reported/expected.tsv", encoding="utf-8") as table:
            rows = list(csv.DictReader(table, delimiter="\t"))
        self.assertGreater(len(rows), 20)
        for row in rows:
            with self.subTest(row["file"], options=row["options"]):
                kind, _, pattern = row["message"].partition(": ")
                words = (OUTSIDE / "reported" / row["file"], "x.npy", *row["options"].split())
                said = self.larder("convert", *words, "--force", status=kind == "refuses").stderr
                if kind in ("warns", "refuses"):
                    self.assertRegex(said, pattern)
                if kind != "refuses":
                    right = np.load(OUTSIDE / "reported" / row["right"])
                    self.assert_same(np.load(self.folder / "x.npy"), right)
