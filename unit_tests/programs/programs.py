"""Runs the built programs, whose paths CTest passes in the environment."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

needs_ledger = unittest.skipUnless(os.environ["HAS_LEDGER"] == "1", "this build has no ledger")


class ProgramTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def run_program(self, program, *arguments, status=0, **variables):
        result = subprocess.run(
            [os.environ[program], *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result
