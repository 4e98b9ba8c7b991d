"""Writes the fuzzer's first inputs into the folder that the argument names."""

import sys
import tempfile
from pathlib import Path

import netCDF4
import numpy as np
import zarr

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
values = np.arange(12, dtype=">f4").reshape(3, 4)
np.save(folder / "c.npy", values)
np.save(folder / "f.npy", values.T)
(folder / "generations").write_text("larder-generations 1\n3 0 4 0 9\n5 4 9 2 3\nend\n")

for version in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"):
    with netCDF4.Dataset(folder / version, "w", format=version) as file:
        file.title = "seed"
        file.createDimension("t", None)
        file.createDimension("x", 4)
        file.createVariable("a", "f4", ("t", "x"))[:] = values
        file.createVariable("b", "i2", ("t",))[:] = [1, 2, 3]

options = [
    {"compressors": None, "filters": [zarr.codecs.TransposeCodec(order=(1, 0))]},
    {"compressors": [zarr.codecs.GzipCodec(), zarr.codecs.Crc32cCodec()], "fill_value": np.nan},
    {"compressors": zarr.codecs.BloscCodec()},
    {"shards": (4, 4)},
    {"zarr_format": 2, "order": "F"},
]
for number, each in enumerate(options):
    with tempfile.TemporaryDirectory() as scratch:
        array = zarr.create_array(scratch, shape=(3, 4), dtype="f4", chunks=(2, 2), **each)
        array[:] = values
        metadata = Path(scratch, ".zarray" if "zarr_format" in each else "zarr.json").read_bytes()
        chunk = Path(scratch, array.metadata.encode_chunk_key((0, 0))).read_bytes()
        (folder / f"zarr{number}").write_bytes(b"".join(metadata.split()) + b"\0" + chunk)
