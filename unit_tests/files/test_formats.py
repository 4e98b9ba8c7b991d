"""Files that NumPy, zarr-python, h5py and netCDF4 wrote, read by `larder convert`, and back."""

import json
import zlib

import numpy as np
from file_test import TYPES, FileTest, needs_peers, sample


class Flat(FileTest):
    def test_npy_of_every_type_rank_and_order(self):
        for number, dtype in enumerate(TYPES):
            values = sample((3, 2, 4, 1, 2, 3, 2, 2)[: number % 9], dtype)
            for stored in (values, values.astype(values.dtype.newbyteorder(">"), order="F")):
                np.save(self.folder / "in.npy", stored)
                self.assert_same(self.converted("in.npy"), values)

    def test_a_fortran_file_of_many_blocks(self):
        values = sample((1500, 701), "f4")
        np.save(self.folder / "in.npy", np.asfortranarray(values))
        self.larder("convert", "in.npy", "between.zarr")
        self.assert_same(self.converted("between.zarr"), values)

    def test_raw(self):
        values = sample((5, 7), ">i2")
        (self.folder / "raw").write_bytes(b"header" + values.T.tobytes())
        options = ("--dtype", "int16", "--offset", 6, "--big-endian")
        self.assert_same(self.converted("raw", *options, "--shape", "5,7", "--fortran"), values)
        self.assert_same(self.converted("raw", *options), values.T.ravel())
        said = self.larder("convert", "raw", "part.npy", *options, "--shape", "5,6").stderr
        self.assertRegex(said, "has 76 bytes.* only 66")
        self.assert_refused("raw", "raw binary")
        self.assert_refused("raw", "expected 80", "found 70", options=(*options, "--shape", "5,8"))
        self.assert_refused("raw", "'int17'", options=("--dtype", "int17"), status=2)


class HostileZarr(FileTest):
    def array(self, text=None, chunk=None, **changes):
        folder = self.folder / "a.zarr"
        folder.mkdir(exist_ok=True)
        metadata = {"zarr_format": 2, "shape": [4], "chunks": [4], "dtype": "<f8"} | changes
        (folder / ".zarray").write_text(text or json.dumps(metadata))
        if chunk is not None:
            (folder / "0").write_bytes(chunk)
        return folder

    def test_limits(self):
        self.assert_refused(self.array("[" * 100_000), "limit of 64")
        self.assert_refused(self.array(" " * 2**24 + "{}"), "limit of 16 MiB")
        self.assert_refused(self.array(shape=[2**40] * 2, chunks=[1, 1]), "overflows")
        self.assert_refused(self.array(shape=[2**55]), "free there")
        self.assert_refused(self.array(shape=[1] * 9, chunks=[1] * 9), "limit of 8")
        self.assert_refused(self.array(chunks=[2**40]), "limit of 1 GiB")
        self.assert_refused(self.array(chunks=[0]), "chunk shape")
        self.assert_refused(self.array(compressor={"id": "zfpy"}), "'zfpy'")
        bomb = self.array(compressor={"id": "zlib"}, chunk=zlib.compress(bytes(10**8)))
        self.assert_refused(bomb, "'0'")
        bomb = self.array(compressor={"id": "zlib"}, chunk=zlib.compress(bytes(10**6)))
        self.assert_refused(bomb, "'0'", "inflates past the 32 bytes")


@needs_peers
class Peers(FileTest):
    def test_zarr_python_writes(self):
        import numcodecs
        import zarr
        from zarr import codecs

        values = sample((7, 5, 9))
        rotate = [codecs.TransposeCodec(order=(2, 0, 1))]
        cases = [
            {},
            {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()], "filters": rotate * 2},
            {"compressors": codecs.BloscCodec(), "serializer": codecs.BytesCodec(endian="big")},
            {"shards": (6, 4, 8), "filters": rotate},
            {"serializer": codecs.ShardingCodec(chunk_shape=(1, 2, 2), index_location="start")},
            {"chunk_key_encoding": {"name": "default", "separator": "."}, "fill_value": 2.5},
            {"zarr_format": 2, "order": "F", "compressors": numcodecs.Blosc(), "dtype": ">f8"},
            {"zarr_format": 2, "chunk_key_encoding": {"name": "v2", "separator": "/"}},
            {"zarr_format": 2, "compressors": numcodecs.Zlib(), "attributes": {"a": np.nan}},
        ]
        for number, case in enumerate(cases):
            with self.subTest(case):
                options = {"dtype": "f8", "chunks": (3, 2, 4), "fill_value": np.nan} | case
                path = self.folder / str(number)
                array = zarr.create_array(path, name="g/a", shape=values.shape, **options)
                array[:5, 1:] = values[:5, 1:]
                self.assert_same(self.converted(path, "--dataset", "g/a"), array[...])

    def test_zarr_python_reads(self):
        import zarr

        packings = [(), ("--zstd",), ("--page-shape", "2,3", "--shard-shape", "4,9", "--zstd")]
        for number, dtype in enumerate(TYPES * 2):
            options = packings[number % 3]
            shape = (5, 7) if len(options) > 1 else [(), (0, 3), (2,) * 8, (9,)][number % 4]
            np.save(self.folder / "in.npy", sample(shape, dtype))
            self.larder("convert", "in.npy", "out.zarr", "--force", *options)
            array = zarr.open_array(self.folder / "out.zarr")
            self.assert_same(np.asarray(array[...]), sample(shape, dtype))

    def test_fill_values(self):
        import zarr

        fills = {"f2": -1.5, "f4": -np.inf, "c8": 1 + np.nan * 1j, "i1": -7, "u8": 2**64 - 1}
        for dtype, fill in fills.items():
            source = zarr.create_array(self.folder / dtype, shape=3, dtype=dtype, fill_value=fill)
            self.larder("convert", dtype, "out.zarr", "--force")
            self.assert_same(self.converted(dtype), source[...])
            np.testing.assert_equal(zarr.open(self.folder / "out.zarr").fill_value, source[0])

    def test_hdf5(self):
        import h5py

        with h5py.File(self.folder / "no ending", "w", userblock_size=1024) as file:
            for dtype in [*TYPES, ">f2", ">i4", ">c16"]:
                values = sample((7, 9), dtype)
                file.create_dataset(f"g/{dtype}", data=values, chunks=(2, 4), compression="gzip")
            file["scalar"] = 2.5
            file["text"] = "words"
        for dtype in [*TYPES, ">f2", ">i4", ">c16"]:
            found = self.converted("no ending", "--dataset", f"/g/{dtype}")
            self.assert_same(found, sample((7, 9), dtype))
        self.assert_same(self.converted("no ending", "--dataset", "scalar"), np.array(2.5))
        self.assert_refused("no ending", "several arrays", "'g/bool'")
        self.assert_refused("no ending", "not numbers", options=("--dataset", "text"))

    def test_hdf5_that_is_too_new(self):
        import h5py

        with h5py.File(self.folder / "new.h5", "w") as file:
            file["a"] = [1]
        data = bytearray((self.folder / "new.h5").read_bytes())
        data[8] = 9
        (self.folder / "new.h5").write_bytes(data)
        self.assert_refused("new.h5", "too new")

    def test_netcdf(self):
        import netCDF4

        variables = {"a": ("i2", "tx"), "b": ("f8", "txx"), "c": ("i1", "t"), "d": ("f4", "x")}
        for version in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4"):
            for names in ("abcd", "a"):
                with netCDF4.Dataset(self.folder / "f.nc", "w", format=version) as file:
                    file.title = "odd"
                    file.createDimension("t", None)
                    file.createDimension("x", 3)
                    for name in names:
                        dtype, axes = variables[name]
                        file.createVariable(name, dtype, tuple(axes))[:] = sample([3] * len(axes))
                listed = self.json_of("ls", "f.nc")["arrays"]
                self.assertEqual([each["name"] for each in listed], list(names))
                for name in names:
                    dtype, axes = variables[name]
                    found = self.converted("f.nc", "--dataset", name)
                    self.assert_same(found, sample([3] * len(axes), dtype))
