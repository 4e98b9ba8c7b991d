"""`larder ls`, `stats`, `verify` and `convert`."""

import os
import pty
import subprocess

import numpy as np
from file_test import FileTest, sample


class Commands(FileTest):
    def setUp(self):
        super().setUp()
        np.save(self.folder / "in.npy", sample((6, 5)))
        (self.folder / "store").mkdir()
        self.larder("convert", "in.npy", 'store/a "b".zarr', "--page-shape", "2,5")

    def test_ls_and_stats(self):
        (array,) = self.json_of("stats", "store")["arrays"]
        wanted = {"name": 'a "b".zarr', "dtype": "float64", "shape": [6, 5], "page_shape": [2, 5]}
        self.assertEqual(array, array | wanted | {"bytes": 240, "files": 3, "stored_bytes": 252})
        (plain,) = self.json_of("stats", "in.npy")["arrays"]
        self.assertEqual((plain["files"], plain["stored_bytes"]), (1, 128 + 240))
        self.assertRegex(self.larder("ls", "dir:store").stdout, r"float64 +6 x 5 +2 x 5")
        self.assertIn("'missing'", self.larder("ls", "missing", status=1).stderr)
        self.assertIn("no 'b'", self.larder("ls", "store", "b", status=1).stderr)

    def test_verify_names_each_damaged_page(self):
        self.assertTrue(self.json_of("verify", "store")["ok"])
        (self.folder / 'store/a "b".zarr/0.0').write_bytes(bytes(84))
        (self.folder / 'store/a "b".zarr/2.0').write_bytes(b"")
        found = self.larder("verify", "store", status=1).stdout
        self.assertRegex(found, r"page 0: .*checksum\n.*page 2: .*0 bytes, not 84\n.*2 problems")
        self.assert_refused("store", "damaged")

    def test_convert_never_overwrites_unasked(self):
        (self.folder / "kept.npy").write_text("kept")
        (self.folder / "folder.zarr").mkdir()
        (self.folder / "folder.zarr/thesis").write_text("kept")
        self.assertIn("--force", self.larder("convert", "in.npy", "kept.npy", status=1).stderr)
        self.larder("convert", "in.npy", "folder.zarr", "--force", status=2)
        self.larder("convert", "in.npy", "./in.npy", "--force", status=2)
        self.assertIn(".npy or .zarr", self.larder("convert", "in.npy", "x.h5", status=2).stderr)
        for path in ("kept.npy", "folder.zarr/thesis"):
            self.assertEqual((self.folder / path).read_text(), "kept")

    def test_progress_shows_on_a_terminal_alone(self):
        self.assertEqual(self.larder("convert", "in.npy", "quiet.npy").stderr, "")
        reader, terminal = pty.openpty()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, terminal)
        command = [os.environ["CLI"], "convert", "in.npy", "loud.npy"]
        subprocess.run(command, cwd=self.folder, stdout=terminal, stderr=terminal, check=True)
        self.assertIn(b"100%", os.read(reader, 4096))
