"""Whole jobs under mpirun."""

import json
import os
import re
import signal
import subprocess
import time
import unittest
from pathlib import Path

from programs import ProgramTest, needs_ledger
from seaweed import Seaweed, needs_seaweed


def pid_of_rank(launcher, rank):
    for pid in Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split():
        if f"OMPI_COMM_WORLD_RANK={rank}".encode() in Path(
            f"/proc/{pid}/environ"
        ).read_bytes().split(b"\0"):
            return int(pid)
    raise unittest.SkipTest("this launcher is not Open MPI's")


class Jobs(ProgramTest):
    def gray_scott(self, ranks, home, steps, **variables):
        words = ("-n", ranks, os.environ["GRAY_SCOTT_MPI"], home, steps, 16)
        said = self.run_program("MPIEXEC", *words, **variables).stdout
        self.assertIn("it matches", said)
        return said

    def cells(self, home, step):
        pages = (self.folder / home / f"gray-scott/step-{step}/cells").glob("[0-9]*")
        return {page.name: page.read_bytes() for page in pages}

    def test_gray_scott_has_the_same_bits_on_any_ranks(self):
        for ranks in (1, 2, 3, 4):
            self.gray_scott(ranks, f"on {ranks}", 30)
            self.assertEqual(self.cells(f"on {ranks}", 30), self.cells("on 1", 30))
        self.assertEqual(len(self.cells("on 1", 30)), 16)
        self.gray_scott(4, "parts", 11)
        self.assertIn("starting at step 11", self.gray_scott(3, "parts", 30))
        self.assertEqual(self.cells("parts", 30), self.cells("on 1", 30))

    def interrupt(self, home, how, *options):
        """Signals rank 1 after the second checkpoint, and returns what the others then say."""
        words = [
            os.environ["MPIEXEC"],
            *options,
            "-n",
            "3",
            os.environ["GRAY_SCOTT_MPI"],
            home,
            "10000000",
            "16",
        ]
        variables = os.environ | {"LARDER_GENERATION_TIMEOUT": os.environ["PATIENCE"]}
        with (self.folder / "said").open("w+") as said:
            job = subprocess.Popen(words, cwd=self.folder, env=variables, stdout=said, stderr=said)
            self.addCleanup(job.wait)
            self.addCleanup(job.terminate)
            while len(list((self.folder / home).glob("gray-scott/step-*/zarr.json"))) < 2:
                self.assertIsNone(job.poll())
                time.sleep(0.01)
            victim = pid_of_rank(job.pid, 1)
            os.kill(victim, how)
            deadline = time.monotonic() + 120
            while (
                "did not answer" not in Path(said.name).read_text() and time.monotonic() < deadline
            ):
                time.sleep(0.1)
            job.terminate()
            job.wait()
            return Path(said.name).read_text()

    def test_a_lost_rank_ends_the_others_and_the_checkpoint_restores(self):
        # Unless it is told to recover, the launcher ends the others before they can notice.
        for home, how, *options in (
            ("hung", signal.SIGSTOP),
            ("killed", signal.SIGKILL, "--enable-recovery"),
        ):
            self.assertIn("LARDER_GENERATION_TIMEOUT", self.interrupt(home, how, *options))
            step = int(re.search(r"starting at step (\d+)", self.gray_scott(2, home, 1))[1])
            self.assertGreaterEqual(step, 200)
            self.gray_scott(4, home, step + 1)
            self.run_program("CLI", "verify", home)

    def test_a_single_threaded_mpi_is_refused(self):
        said = self.run_program(
            "MPIEXEC", "-n", 1, os.environ["MPI_TESTS"], "single", "--gtest_filter=*ThreadLevel*"
        )
        self.assertRegex(said.stdout, "PASSED.*1 test")

    @needs_ledger
    def test_the_command_merges_the_files_of_ranks(self):
        self.gray_scott(3, "run", 2, LARDER_REPORT="r%r.json", LARDER_TRACE="t%r")
        peaks = [
            json.loads((self.folder / f"r{rank}.json").read_text())["places"]["device"]["peak"]
            for rank in range(3)
        ]
        for files in (("r2.json", "r0.json", "r1.json"), ("t1", "t2", "t0")):
            merged = json.loads(self.run_program("CLI", "report", *files, "--format=json").stdout)
            peak = merged["shelves"][0]["places"]["device"]["peak"]
            wanted = {"min": min(peaks), "max": max(peaks), "sum": sum(peaks)}
            self.assertEqual(peak, peak | wanted | {"max_rank": peaks.index(max(peaks))})
            self.assertEqual(merged["nodes"][0]["ranks"], [0, 1, 2])
        self.assertIn(
            "report of 2 ranks", self.run_program("CLI", "report", "r0.json", "t1").stdout
        )
        self.assertIn(
            "both of rank 1", self.run_program("CLI", "report", "r1.json", "t1", status=2).stderr
        )

    @needs_seaweed
    @unittest.skipUnless(os.environ["HAS_S3"] == "1", "this build has no S3")
    def test_ranks_share_a_bucket(self):
        with Seaweed() as server:
            home, variables = "s3://larder/run", server.variables(self.folder)
            self.gray_scott(4, home, 5, **variables)
            self.assertIn("starting at step 5", self.gray_scott(3, home, 9, **variables))
            self.assertIn(
                "Read 32 pages and found no",
                self.run_program("CLI", "verify", home, **variables).stdout,
            )
