"""`larder run` as a wrapper, and the plug-in under any Kokkos."""

import json
import os
import select
import shutil
import signal
import subprocess
import sys
import unittest

from commands import CommandTest, peaks_of, shelves_of
from programs import needs_ledger

INTERFACE = 20240906

# Prints each signal that it gets. Real-time signals queue, so a second copy would show.
LISTENER = """
import os, signal
heard = {signal.SIGRTMIN, signal.SIGRTMIN + 1, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
print(os.getpid(), flush=True)
while True:
    print(signal.sigwaitinfo(heard).si_signo, flush=True)
"""


class Usage(CommandTest):
    def test_mistakes_are_named(self):
        for words, named in (
            (["nonsense"], "no command 'nonsense'"),
            (["run"], "usage: larder run"),
            (["run", "--pol", "true"], "no option '--pol'"),
            (["run", "--pool=1", "true"], "--pool takes no value"),
            (["run", "--report", "--", "true"], "--report needs a value"),
            (["run", "--report=r.pdf", "true"], r"\.txt, \.json or \.html"),
            (["run", "--trace=no/such/t", "true"], "--trace.*no/such/t"),
            (["replay", "a", "b"], "'b' is an argument too many"),
            (["report", "a", "--format=pdf"], "text, json, html"),
            (["replay", "a", "--top=-1"], "whole number"),
            (["diff", "a", "b", "--threshold=1,5MiB"], "--threshold"),
        ):
            self.assertRegex(self.larder(*words, status=2).stderr, named)
        said = self.larder("run", "true", status=2, LARDER_POOL_LIMIT="much").stderr
        self.assertIn("LARDER_POOL_LIMIT", said)

    def test_help_lists_commands_and_options(self):
        self.assertIn("replay", self.larder("--help").stdout)
        self.assertIn("--threshold", self.larder("diff", "--help").stdout)


class Wrapper(CommandTest):
    def start_listener(self):
        wrapper = subprocess.Popen(
            [os.environ["CLI"], "run", sys.executable, "-SI", "-c", LISTENER],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            preexec_fn=os.setpgrp,
        )
        self.addCleanup(wrapper.communicate)
        self.addCleanup(wrapper.kill)
        return wrapper, int(wrapper.stdout.readline())

    def test_arguments_and_status_are_untouched(self):
        words = ["", "a b", "--pool", "--", "--help", "$HOME", "*"]
        script = 'printf "%s|" "$@"; exit 7'
        result = self.larder("run", "--pool", "sh", "-c", script, "sh", *words, status=7)
        self.assertEqual(result.stdout, "|".join(words) + "|")

    def test_it_dies_as_the_program_did(self):
        said = self.larder("run", "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1).stderr
        self.assertIn(f"killed by signal {int(signal.SIGUSR1)}", said)

    def test_the_program_inherits_the_signal_state(self):
        def state(*wrapper):
            def prepare():
                signal.signal(signal.SIGCHLD, signal.SIG_IGN)
                signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})

            words = [*wrapper, "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
            return subprocess.run(words, preexec_fn=prepare, capture_output=True, check=True).stdout

        self.assertEqual(state(os.environ["CLI"], "run"), state())

    def test_each_signal_arrives_once(self):
        wrapper, _ = self.start_listener()
        wrapper.send_signal(signal.SIGTERM)
        self.assertEqual(int(wrapper.stdout.readline()), signal.SIGTERM)
        for send in (os.killpg, os.kill, os.killpg):
            send(wrapper.pid, signal.SIGRTMIN)
            os.kill(wrapper.pid, signal.SIGRTMIN + 1)
            heard = [int(wrapper.stdout.readline()) for _ in range(2)]
            self.assertEqual(heard, [signal.SIGRTMIN, signal.SIGRTMIN + 1])

    def test_it_stops_and_continues_with_the_program(self):
        wrapper, _ = self.start_listener()
        wrapper.send_signal(signal.SIGTSTP)
        self.assertEqual(os.WSTOPSIG(os.waitpid(wrapper.pid, os.WUNTRACED)[1]), signal.SIGTSTP)
        wrapper.send_signal(signal.SIGCONT)
        wrapper.send_signal(signal.SIGTERM)
        self.assertEqual(int(wrapper.stdout.readline()), signal.SIGTERM)

    def test_killing_it_kills_the_program(self):
        wrapper, _ = self.start_listener()
        wrapper.kill()
        self.assertEqual(wrapper.communicate(timeout=60)[0], b"")

    def test_a_stream_that_the_program_closes_is_closed(self):
        words = [os.environ["CLI"], "run", "sh", "-c", "exec >&-; read line"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(words, **pipes) as wrapper:
            self.assertTrue(select.select([wrapper.stdout], [], [], 60)[0])
            self.assertEqual(wrapper.stdout.read(), b"")

    def test_a_signal_to_the_programs_parent_goes_there(self):
        program = "kill -USR1 $PPID; until [ -e heard ]; do sleep 0.01; done"
        parent = f"trap 'touch heard' USR1; \"$0\" run sh -c '{program}' & wait; wait $!"
        words = ["sh", "-c", parent, os.environ["CLI"]]
        subprocess.run(words, cwd=self.folder, capture_output=True, timeout=60, check=True)

    def test_an_earlier_report_does_not_pass_for_a_crashed_runs(self):
        (self.folder / "r.json").write_text("earlier")
        self.larder("run", "--report=r.json", "sh", "-c", "kill $$", status=-signal.SIGTERM)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["r.json.old"])

    def test_a_program_that_cannot_start_is_named(self):
        self.assertRegex(self.larder("run", "./absent", status=127).stderr, "absent.*No such file")
        (self.folder / "solver").write_text("#!/bin/sh\n")
        self.assertIn("Permission denied", self.larder("run", "./solver", status=126).stderr)
        (self.folder / "solver").chmod(0o755)
        self.assertIn("did you mean './solver'", self.larder("run", "solver", status=127).stderr)

    def test_a_program_without_kokkos_is_pointed_out(self):
        self.assertIn("does not use Kokkos", self.larder("run", "true").stderr)
        script = f'"$MOCK_KOKKOS" {INTERFACE} 5.0.0; true'
        self.assertNotIn("does not use Kokkos", self.larder("run", "sh", "-c", script).stderr)


class AnyKokkos(CommandTest):
    def test_unsupported_versions_are_named(self):
        for interface, version, named in (
            (INTERFACE, "4.4.1", "4.4.1"),
            (INTERFACE, "6.0.0", "6.0.0"),
            (20210225, "3.4.1", "3 or earlier"),
        ):
            said = self.watch("MOCK_KOKKOS", interface, version, options=["--pool"]).stderr
            self.assertRegex(said, f"Kokkos {named} is not supported.*not pooled")
        for version in ("4.5.0", "4.10.1", "5.3.99"):
            self.assertNotIn("not supported", self.watch("MOCK_KOKKOS", INTERFACE, version).stderr)

    def test_the_pool_refuses_another_kokkos(self):
        said = self.watch("MOCK_KOKKOS", INTERFACE, "5.98.0", options=["--pool"]).stderr
        self.assertRegex(said, "not pooled: (the program has Kokkos 5.98.0|.*without Kokkos)")
        if version := os.environ.get("KOKKOS_VERSION"):
            said = self.watch("MOCK_KOKKOS", INTERFACE, version, options=["--pool"]).stderr
            self.assertRegex(said, "not pooled: .*static.*Larder::autopool")

    @needs_ledger
    def test_each_space_has_its_place(self):
        names = {
            "host": ["Host", "Custom"],
            "device": ["Cuda", "HIP", "SYCLDeviceUSM", "OpenACCSpace"],
            "unified": ["CudaUVM", "HIPManaged", "SYCLSharedUSM"],
            "pinned": ["CudaHostPinned", "HIPHostPinned", "SYCLHostUSM"],
        }
        sizes = {name: 2**i for i, name in enumerate(n for each in names.values() for n in each)}
        words = [f"{name}={size}" for name, size in sizes.items()]
        self.watch("MOCK_KOKKOS", INTERFACE, "5.0.0", *words, options=["--report=r.json"])
        peaks = peaks_of(self.saved("r.json"))
        for place, spaces in names.items():
            self.assertEqual(peaks["mock", place], sum(sizes[name] for name in spaces))

    @needs_ledger
    def test_a_run_that_a_budget_stopped_is_not_compared(self):
        mock = ("MOCK_KOKKOS", INTERFACE, "5.0.0", "Host=99")
        self.watch(*mock, options=["--report=r.json", "--trace=t"], status=1, LARDER_LIMIT_HOST=9)
        for saved in ("r.json", "t"):
            self.assertIn("refused memory", self.larder("diff", saved, saved, status=2).stderr)

    @needs_ledger
    def test_the_run_ends_with_finalize_wherever_that_is_called(self):
        mock = ("MOCK_KOKKOS", INTERFACE, "5.0.0", "Host=99")
        options = ["--report=r.json", "--trace=t"]
        for end, live in (("main", 0), ("static", 0), ("never", 99)):
            said = self.watch(*mock, options=options, MOCK_END=end, LARDER_BUDGETS="Mock=1G").stderr
            self.assertEqual(said.count("1 stock allocation"), 1, said)
            self.assertEqual(said.count("'Mock' was never used; did you mean 'mock'?"), 1, said)
            traced = self.larder("report", "t", "--format=json")
            self.assertNotIn("crashed", traced.stderr)
            for report in (self.saved("r.json"), json.loads(traced.stdout)):
                self.assertEqual(shelves_of(report)["mock"]["host"]["live"], live, end)

    @needs_ledger
    def test_files_stay_where_they_were_asked_for(self):
        self.folder /= "100%r"
        (self.folder / "elsewhere").mkdir(parents=True)
        script = f'cd elsewhere && exec "$MOCK_KOKKOS" {INTERFACE} 5.0.0 Host=8'
        self.larder("run", "sh", "-c", script, LARDER_REPORT="r.json", PMI_RANK=2)
        self.assertEqual(peaks_of(self.saved("r.2.json"))["", "host"], 8)

    @needs_ledger
    @unittest.skipUnless(shutil.which("flock"), "needs flock")
    def test_a_trace_that_is_being_written_is_left_alone(self):
        (self.folder / "t").write_text("in use")
        mock = [os.environ["MOCK_KOKKOS"], INTERFACE, "5.0.0", "Host=8"]
        said = self.larder("run", "--trace=t", "flock", "t", *mock).stderr
        self.assertIn("another process is writing", said)
        self.assertEqual((self.folder / "t").read_text(), "in use")
        (other,) = self.folder.glob("t.*")
        self.assertEqual(peaks_of(self.printed("report", other))["", "host"], 8)

    @needs_ledger
    @unittest.skipUnless(shutil.which("mpirun"), "needs mpirun")
    def test_each_rank_has_its_own_files(self):
        wrapper = [os.environ["CLI"], "run", "--report=r.%r.json", "--trace=t"]
        mock = [os.environ["MOCK_KOKKOS"], str(INTERFACE), "5.0.0"]
        allowed = {
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
        }
        ranks = ["-n", "1", *wrapper, *mock, "Host=1", ":", "-n", "1", *wrapper, *mock, "Host=2"]
        said = subprocess.run(
            ["mpirun", *ranks],
            env=os.environ | allowed,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
            check=True,
        ).stderr
        for rank, trace in enumerate(("t", "t.1")):
            self.assertIn(f"rank {rank}: 1 stock allocation", said)
            self.assertEqual(peaks_of(self.saved(f"r.{rank}.json"))["", "host"], rank + 1)
            self.assertEqual(peaks_of(self.printed("report", trace))["", "host"], rank + 1)
