"""`larder check` on this build, and on planted bugs."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from programs import ProgramTest

SHOWN = ["reuse", "out of memory", "pager", "generations", "loops", "chain", "checkpoint"]
TIMED = ["timed allocation", "timed streaming", "timed stencil"]
PROGRAM = Path(os.environ["CHECK"])


class Check(ProgramTest):
    def check(self, *options, status, **variables):
        scratch = self.folder / "a, b:c"
        scratch.mkdir(exist_ok=True)
        said = self.run_program(
            "CLI", "check", "--short", *options, status=status, TMPDIR=scratch, **variables
        ).stdout
        self.assertEqual(list(scratch.iterdir()), [])
        return said

    def planted(self, bug, *options):
        return self.check(*options, status=1, LD_PRELOAD=os.environ["PLANTED_BUG"], PLANTED=bug)

    def test_a_sound_build_passes_whatever_the_settings(self):
        report = self.folder / "report.json"
        said = self.check(
            "--json", "--timeout=200", status=0, LARDER_LIMIT_HOST="1MiB", LARDER_REPORT=report
        )
        outcome = json.loads(said)
        self.assertTrue(outcome["ok"])
        results = [(each["name"], each["result"]) for each in outcome["trials"]]
        self.assertEqual(results, [(name, "right") for name in SHOWN + TIMED])
        self.assertEqual(outcome["kokkos"], os.environ["KOKKOS_VERSION"])
        self.assertIn(outcome["backend"].upper(), [os.environ["DEVICE"], "OPENMP", "SERIAL"])
        peers = [each["peer"] for each in outcome["timings"]]
        self.assertEqual(peers, ["the stock space"] + 2 * ["the pinned copy"] + 2 * ["in core"])
        self.assertFalse(report.exists())

    def test_a_flipped_bit_fails_each_trial_that_writes(self):
        said = self.planted("flipped bit", "--timeout=200")
        for name in ("pager", "loops", "chain", "checkpoint"):
            self.assertRegex(said, rf"\nwrong +{name} ")
        self.assertRegex(said, r"\nright +reuse ")
        self.assertRegex(said, r"element \d+ of the array is \d+, not \d+")
        self.assertIn("A bug report needs", said)

    def test_a_block_that_is_reused_early_is_found(self):
        if os.environ["DEVICE"] or os.environ["KOKKOS_IS_SHARED"] == "0":
            self.skipTest("the bug is planted in a shared Larder, for the host's kernels")
        said = self.planted("early reuse", "--timeout=200")
        self.assertRegex(said, r"\nwrong +reuse .* handed out while a kernel")

    def test_the_trials_go_on_after_a_crash(self):
        said = self.planted("crash", "--timeout=200")
        self.assertRegex(said, r"\ncrashed +checkpoint .* signal 9")
        self.assertRegex(said, r"\nright +timed stencil ")

    def test_a_hang_ends_at_the_deadline(self):
        if os.environ["DEVICE"]:
            self.skipTest("a device may take longer than this deadline to load its kernels")
        said = self.planted("hang", "--timeout=5")
        self.assertRegex(said, r"\nhung +checkpoint .* stopped after 5 s")

    def test_a_machine_without_the_driver_is_told_so(self):
        for library in PROGRAM.parent.glob("liblarder_base.so*"):
            shutil.copy(library, self.folder)
        stand_in = self.folder / PROGRAM.name
        stand_in.write_text("#!/bin/sh\necho 'libcuda.so.1: cannot open it' >&2\nexit 127\n")
        stand_in.chmod(0o755)
        base = next(self.folder.glob("liblarder_base.so.*"))
        said = self.check(status=1, LD_PRELOAD=base)
        self.assertRegex(said, r"(?s)not run +reuse.*libcuda.so.1.*Kokkos did not start")
        stand_in.unlink()
        refusal = self.run_program("CLI", "check", status=1, LD_PRELOAD=base).stderr
        self.assertIn("Larder_ENABLE_CHECK", refusal)

    def test_the_command_links_no_kokkos_and_no_driver(self):
        linked = subprocess.check_output(["ldd", os.environ["CLI"]], text=True)
        self.assertNotRegex(linked, r"lib(kokkos|cuda|amdhip|sycl|larder\.so)")

    def test_own_threads_have_every_core_when_openmp_binds(self):
        given = os.sched_getaffinity(0)
        bound = {"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads", "OMP_NUM_THREADS": "1"}
        program = subprocess.Popen(
            [PROGRAM, "full", "pager"],
            env=os.environ | bound,
            cwd=self.folder,
            stdout=subprocess.PIPE,
        )
        widest = set()
        with program:
            while program.poll() is None:
                try:
                    for thread in os.listdir(f"/proc/{program.pid}/task"):
                        if int(thread) != program.pid:
                            widest |= os.sched_getaffinity(int(thread))
                except OSError:
                    continue
        self.assertEqual(program.returncode, 0)
        self.assertEqual(widest, given)
