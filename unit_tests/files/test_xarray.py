"""What values mean, and what xarray makes of what Larder writes."""

import itertools
import json
import warnings

import numpy as np
from file_test import FileTest, needs_peers, sample

PACKINGS = [
    ("i2", {"scale_factor": 0.002, "add_offset": 270.0, "_FillValue": np.int16(7)}),
    ("i2", {"scale_factor": np.float32(0.1), "add_offset": np.float32(3)}),
    ("i4", {"scale_factor": np.float32(0.1), "add_offset": np.float32(3)}),
    ("i2", {"scale_factor": np.float32(-0.3), "missing_value": np.array([7, 9, 11], "i2")}),
    ("i2", {"add_offset": np.float32(0.1)}),
    ("i1", {"_Unsigned": "true", "_FillValue": np.int8(-53), "scale_factor": 0.1}),
    ("i1", {"_Unsigned": "true"}),
    ("i1", {"_FillValue": np.int8(7), "missing_value": np.int8(9)}),
    ("i4", {"_FillValue": np.int32(7)}),
    ("f4", {"_FillValue": np.float32(7), "scale_factor": np.float32(2)}),
    ("f8", {"missing_value": 7.0}),
]
STORED = np.arange(-60, 60).reshape(10, 12)


@needs_peers
class XarrayTest(FileTest):
    def setUp(self):
        super().setUp()
        self.enterContext(warnings.catch_warnings(action="ignore"))

    def opened(self, name, **options):
        import xarray

        engine = "netcdf4" if name.endswith(".nc") else "zarr"
        with xarray.open_dataset(self.folder / name, engine=engine, **options) as dataset:
            dataset.load()
        for each in dataset.variables.values():
            each.attrs.pop("larder", None)
        return dataset


class Decoding(XarrayTest):
    def write_netcdf(self, version, packings):
        import netCDF4

        with netCDF4.Dataset(self.folder / "a.nc", "w", format=version) as file:
            file.createDimension("y", 10)
            file.createDimension("x", 12)
            for number, (dtype, attributes) in enumerate(packings):
                rest = {"units": "K"} | attributes
                mark = rest.pop("_FillValue", None)
                variable = file.createVariable(f"v{number}", dtype, ("y", "x"), fill_value=mark)
                variable[:] = STORED
                variable.setncatts(rest)

    def test_gives_what_xarray_does(self):
        for version in ("NETCDF3_CLASSIC", "NETCDF4"):
            self.write_netcdf(version, PACKINGS)
            for name, expected in self.opened("a.nc").items():
                with self.subTest(version=version, name=name):
                    found = self.converted("a.nc", "--dataset", name, "--decode")
                    self.assert_same(found, expected.values)

    def test_in_zarr_of_both_versions(self):
        self.write_netcdf("NETCDF4", [PACKINGS[i] for i in (0, 8, 9)])
        for version in (2, 3):
            self.opened("a.nc").to_zarr(self.folder / "a.zarr", mode="w", zarr_format=version)
            for name, expected in self.opened("a.zarr").items():
                self.assertTrue(np.isnan(expected).any())
                found = self.converted("a.zarr", "--dataset", name, "--decode")
                self.assert_same(found, expected.values)

    def test_the_default_warns_of_what_it_leaves(self):
        self.write_netcdf("NETCDF4", [PACKINGS[0], ("f4", {"_FillValue": np.float32("nan")})])
        said = self.larder("convert", "a.nc", "0.npy", "--dataset", "v0").stderr
        self.assertRegex(
            said, r"^larder: .*'v0'.*scale_factor, add_offset, _FillValue.*decode.*\n$"
        )
        self.assert_same(np.load(self.folder / "0.npy"), STORED.astype("i2"))
        self.assertEqual(self.larder("convert", "a.nc", "1.npy", "--dataset", "v1").stderr, "")
        self.assertEqual(self.larder("verify", "a.nc").stderr, "")

    def test_attributes_stay_true(self):
        packing = {"scale_factor": -2.0, "valid_range": np.array([-9, 5], "i2"), "valid_min": 1}
        self.write_netcdf("NETCDF4", [("i2", packing)])
        self.larder("convert", "a.nc", "g.zarr/decoded", "--decode")
        self.larder("convert", "a.nc", "g.zarr/stored")
        raw = self.opened("g.zarr", mask_and_scale=False)
        wanted = {"units": "K", "valid_range": [-10, 18], "valid_max": -2}
        self.assertEqual(raw.decoded.attrs, wanted)
        self.assertEqual(raw.stored.dims, ("y", "x"))
        for name in ("decoded", "stored"):
            self.assert_same(self.opened("g.zarr")[name].values, STORED * -2.0)

    def test_a_senseless_factor_is_refused(self):
        self.write_netcdf("NETCDF4", [("i2", {"scale_factor": "none"})])
        self.assert_refused("a.nc", "scale_factor", options=("--decode",))


def weather():
    import xarray

    values = sample((4, 3, 5))
    values[1, 1] = np.nan
    days = np.arange("2020-01-01", "2020-01-05", dtype="M8[D]").astype("M8[ns]")
    dataset = xarray.Dataset(
        {
            "t": (("time", "station", "z"), values, {"units": "°C", "levels": [1.5, 2.5]}),
            "wind": (("z", "time"), values[:, 1].T.astype("f4")),
            "crs": ((), np.int32(0), {"grid_mapping_name": "<plain>"}),
        },
        {"time": days, "station": ["Oslo", "Tromsø", ""], "lat": ("station", [60.0, 69.5, 0])},
        {"title": "trial", "runs": 3},
    )
    dataset.t.encoding = {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -1}
    return dataset


class Groups(XarrayTest):
    def assert_as_weather(self, name):
        import xarray

        found = self.opened(name, consolidated=True)
        self.assertEqual(list(found.station.values), list(weather().station.values))
        xarray.testing.assert_identical(found.drop_vars("station"), weather().drop_vars("station"))

    def test_a_whole_file_converts(self):
        sources = {
            "4.nc": lambda path: weather().to_netcdf(path),
            "3.nc": lambda path: weather().to_netcdf(path, format="NETCDF3_64BIT"),
            "2.zarr": lambda path: weather().to_zarr(path, zarr_format=2),
            "3.zarr": lambda path: weather().to_zarr(path, zarr_format=3),
        }
        for name, write in sources.items():
            write(self.folder / name)
            for options in ((), ("--decode", "--zstd", "--nested-keys", "--page-shape", "2,2,2")):
                with self.subTest(name=name, options=options):
                    self.larder("convert", "--all", name, "out.zarr", "--force", *options)
                    self.assert_as_weather("out.zarr")
                    stored = self.opened("out.zarr", mask_and_scale=False).t
                    self.assertEqual(stored.dtype.kind, "f" if options else "i")
        self.assertTrue((self.folder / "out.zarr/t/c/1/1/2").exists())

    def test_nested_groups_and_what_is_left_out(self):
        import h5py

        with h5py.File(self.folder / "a.h5", "w") as file:
            file["g/h/short"], file["g/h/long"] = np.arange(3), np.ones((4, 4))
            file["g/h"].attrs["note"] = np.bytes_(b"caf\xe9")
            file["g/table"] = np.zeros(2, [("a", "i4"), ("b", "f8")])
        result = self.larder("convert", "--all", "a.h5", "a.zarr", status=1)
        self.assertRegex(result.stderr, "left out 'g/table': .*structured")
        inner = self.opened("a.zarr", group="g/h")
        self.assertEqual((inner.note, inner.short.size, inner.long.size), ("caf\ufffd", 3, 16))
        self.larder("convert", "--all", "a.h5", "b.zarr", "--dataset", "g/h")
        self.assertTrue(self.opened("b.zarr").identical(inner))
        (self.folder / "b.zarr/thesis").write_text("kept")
        self.larder("convert", "--all", "a.h5", "b.zarr", "--force", status=2)
        self.larder("convert", "--all", "a.zarr", "a.zarr/g/again", status=2)

    def test_writing_into_a_group_keeps_it_true(self):
        np.save(self.folder / "in.npy", STORED)
        for version, name in itertools.product((2, 3), ("new", "new.zarr", "t", "deep/er")):
            with self.subTest(version=version, name=name):
                weather().to_zarr(self.folder / "g.zarr", mode="w", zarr_format=version)
                self.larder("convert", "in.npy", f"g.zarr/{name}", "--force", "--zstd")
                group, _, last = name.rpartition("/")
                found = self.opened("g.zarr", group=group or None, consolidated=True)
                self.assert_same(found[last].values, STORED)
                self.assertEqual(version == 3, any((self.folder / "g.zarr").rglob("zarr.json")))
        self.larder("convert", "in.npy", "g.zarr/wind/inside", status=2)

    def test_a_lone_array_names_its_dimensions(self):
        np.save(self.folder / "in.npy", STORED)
        self.larder("convert", "in.npy", "a.zarr")
        metadata = json.loads((self.folder / "a.zarr/zarr.json").read_text())
        self.assertEqual(metadata["dimension_names"], ["dim0_10", "dim1_12"])
        self.larder("convert", "--all", "a.zarr", "g.zarr")
        self.assert_same(self.opened("g.zarr").a.values, STORED)
