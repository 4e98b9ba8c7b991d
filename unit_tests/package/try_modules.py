"""Has an installed command and an installed wheel load the modules that lie beside them.

usage: try_modules.py LARDER-PROGRAM STORE
"""

import os
import subprocess
import sys
import tempfile

import h5py
import larder
from seaweed import variables_for
from servers import Front, InMemory

command, store = sys.argv[1:]
subprocess.run([command, "verify", store], check=True)
with tempfile.TemporaryDirectory() as folder:
    os.environ.update(variables_for(Front(InMemory()).url, folder))
    with h5py.File(f"{folder}/a.h5", "w") as file:
        file["a"] = [1, 2]
    subprocess.run([command, "convert", f"{folder}/a.h5", "s3://bucket/a.zarr"], check=True)
    for source in (f"{folder}/a.h5", "s3://bucket/a.zarr"):
        assert larder.open_file(source)[:].tolist() == [1, 2], source
