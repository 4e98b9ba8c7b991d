"""Start-up, finalize and the exit status."""

import json
import os
import signal

from programs import ProgramTest, needs_ledger


class Lifetime(ProgramTest):
    def test_late_frees_are_legal(self):
        for check in ("off", "on"):
            said = self.run_program("SCENARIOS", "late_frees", LARDER_CHECK=check).stderr
            self.assertEqual("static/survivor" in said, os.environ["HAS_LEDGER"] == "1")
            self.assertNotIn("freed by a hook", said)

    def test_an_unchecked_failure_fails_the_process(self):
        said = self.run_program("SCENARIOS", "unchecked_failure", status=1).stderr
        self.assertRegex(said, "never checked.*'forgotten'.*out of bounds")

    def test_a_checkpoint_that_nobody_waits_for_is_finished_or_fails_the_process(self):
        self.run_program("SCENARIOS", "background_checkpoints", HOME_STORE="ram, dir:good")
        self.assertTrue((self.folder / "good/run/step-2/zarr.json").exists())
        (self.folder / "bad").mkdir()
        (self.folder / "bad/run").write_text("in the way")
        said = self.run_program(
            "SCENARIOS", "background_checkpoints", status=1, HOME_STORE="ram, dir:bad"
        ).stderr
        self.assertEqual(said.count("'run' failed in the background"), 2, said)

    @needs_ledger
    def test_the_report_follows_a_finalize_in_a_static_destructor(self):
        for scenario, status in (("limits", 0), ("unchecked_failure", 1)):
            outputs = {"LARDER_REPORT": f"{scenario}.json", "LARDER_PRINT_LEVEL": 1}
            result = self.run_program(
                "SCENARIOS", "static_guard", scenario, status=status, **outputs
            )
            self.assertEqual(result.stderr.count("peak reserved"), 1)
            self.assertNotIn("still alive", result.stderr)
            device = json.loads((self.folder / f"{scenario}.json").read_text())["places"]["device"]
            self.assertEqual(device["live"], [])
            self.assertIn("application/view", [view["label"] for view in device["at_peak"]])

    @needs_ledger
    def test_limits_are_shares_of_a_ranks_memory(self):
        def limits(share, ranks, status=0):
            variables = {"LARDER_LIMIT_HOST": share, "LARDER_LIMIT_DEVICE": share}
            variables |= {"SLURM_STEP_TASKS_PER_NODE": f"1(x2),{ranks}", "SLURM_NODEID": 2}
            return self.run_program("SCENARIOS", "limits", status=status, **variables)

        host, device = map(int, limits("100%", 1).stdout.split())
        host_share, device_share = map(int, limits("50%", 4).stdout.split())
        self.assertEqual(host_share, host // 8)
        self.assertTrue(device // 8 <= device_share <= device // 2)
        self.assertIn("LARDER_LIMIT_DEVICE", limits("0%", 1, status=2).stderr)

    def test_print_level_one_gives_statistics(self):
        said = self.run_program("SCENARIOS", "count_fences", LARDER_PRINT_LEVEL=1).stderr
        self.assertIn("peak reserved", said)

    def test_a_bad_report_path_stops_the_start(self):
        result = self.run_program("SCENARIOS", "killed", status=2, LARDER_REPORT="no/such/r.html")
        self.assertRegex(result.stderr, "LARDER_REPORT.*no/such/r.html")

    def test_watching_regions_adds_no_fence(self):
        self.assertIn("fences 0", self.run_program("SCENARIOS", "count_fences").stdout)

    @needs_ledger
    def test_another_tool_keeps_its_events(self):
        output = self.run_program(
            "SCENARIOS",
            "count_fences",
            KOKKOS_TOOLS_LIBS=os.environ["REGION_TOOL"],
            LARDER_REPORT="r.json",
        ).stdout
        self.assertRegex(output, "(?s)tool saw watched.*tool saw the end.*tool finalized")
        self.assertNotIn("fences 0", output)  # That tool has left the fences on.
        views = json.loads((self.folder / "r.json").read_text())["places"]["device"]["at_peak"]
        self.assertIn(("fences/inner", "watched"), [(v["label"], v["region"]) for v in views])

    @needs_ledger
    def test_a_killed_process_leaves_its_trace(self):
        self.run_program("SCENARIOS", "killed", status=-signal.SIGKILL, LARDER_TRACE="t")
        events = json.loads(self.run_program("SCENARIOS", "export", "t").stdout)["traceEvents"]
        phases = [event["ph"] for event in events]
        self.assertEqual([phases.count(phase) for phase in "Bbe"], [1, 101, 100])
        self.assertEqual(events[-1]["args"]["bytes"], 80)

    @needs_ledger
    def test_running_out_of_memory_writes_the_report(self):
        self.run_program(
            "SCENARIOS",
            "out_of_memory",
            status=-signal.SIGKILL,
            LARDER_BUDGETS="solver=1MiB",
            LARDER_REPORT="rank %r.txt",
            OMPI_COMM_WORLD_RANK=3,
        )
        report = (self.folder / "rank 3.txt").read_text()
        self.assertRegex(report, "(?s)Out of memory.*solver/too much.*solver/holder")
