"""The plug-in under the real Kokkos."""

import os
import re
import signal
import unittest

from commands import CommandTest, shelves_of, tool_lines
from programs import needs_ledger

SOLVE = ("solve", 1000, 3)
BYTES = 8000


def largest_peaks(report):
    """Each shelf's peak in its largest place, so that a test holds with and without a GPU."""
    return {
        path: max((each["peak"] for each in places.values()), default=0)
        for path, places in shelves_of(report).items()
    }


class PlugIn(CommandTest):
    @needs_ledger
    def test_views_go_on_shelves_by_region_and_label(self):
        result = self.run_program(
            "PLAIN", *SOLVE, KOKKOS_TOOLS_LIBS=os.environ["PLUG_IN"], LARDER_REPORT="r.json"
        )
        self.assertEqual(result.stdout, self.run_program("PLAIN", *SOLVE).stdout)
        self.assertEqual(result.stderr, "")
        peaks = largest_peaks(self.saved("r.json"))
        self.assertEqual(
            [peaks[shelf] for shelf in ("step", "step/flux", "step/work", "raw")],
            [3 * BYTES, BYTES, BYTES, 300],
        )

    def test_the_next_tool_sees_what_it_would_alone(self):
        tool = os.environ["TOOL"]
        for fences in ({}, {"TOOL_WANTS_FENCES": 1}):
            alone = self.run_program("PLAIN", *SOLVE, KOKKOS_TOOLS_LIBS=tool, **fences)
            chained = self.watch("PLAIN", *SOLVE, KOKKOS_TOOLS_LIBS=tool, **fences)
            self.assertIn("tool: fence", alone.stdout)
            self.assertEqual(chained.stdout, alone.stdout)

    def test_a_missing_or_repeated_tool_is_passed_over(self):
        tools = ";".join(["absent.so", os.environ["PLUG_IN"], os.environ["TOOL"]])
        result = self.watch("PLAIN", *SOLVE, KOKKOS_TOOLS_LIBS=tools)
        self.assertIn("'absent.so' cannot be loaded", result.stderr)
        self.assertEqual(tool_lines(result).count("tool: init"), 1)

    @needs_ledger
    def test_the_peak_is_the_one_that_another_tool_counts(self):
        result = self.watch("PLAIN", "threads", options=["--quiet"])
        self.assertEqual((result.stdout, result.stderr), ("wrong 0\n", ""))
        result = self.watch("PLAIN", *SOLVE, KOKKOS_TOOLS_LIBS=os.environ["TOOL"])
        peaks = map(int, re.findall(r"\((\d+) bytes\)", result.stderr))
        if not os.environ["DEVICE"]:  # The tool counts all places as one.
            self.assertEqual([f"tool: peak {peak}" for peak in peaks], tool_lines(result)[-1:])

    @needs_ledger
    def test_a_trace_gives_the_report_of_its_run(self):
        self.watch("PLAIN", *SOLVE, options=["--report=r.json", "--trace=t"])
        self.assertEqual(self.printed("report", "t")["shelves"], self.saved("r.json")["shelves"])

    @needs_ledger
    def test_a_budget_stops_the_program(self):
        result = self.watch(
            "PLAIN",
            *SOLVE,
            options=["--report=r.json", "--trace=t"],
            status=1,
            LARDER_BUDGETS="step=20kB",
        )
        self.assertRegex(result.stderr, "the shelf 'step' holds 15.6 KiB of its budget")
        self.assertNotIn("sum", result.stdout)
        self.assertIn("'step'", self.saved("r.json")["last_refusal"])
        self.assertIn("8000 bytes", self.printed("report", "t")["last_refusal"])

    @needs_ledger
    def test_messages_name_large_views(self):
        said = self.watch("PLAIN", *SOLVE, LARDER_MESSAGES="on", LARDER_MESSAGE_THRESHOLD=BYTES)
        self.assertEqual(said.stderr.count("allocated 7.81 KiB for 'flux/a'"), 3)

    def test_a_bad_setting_stops_the_start(self):
        result = self.run_program(
            "PLAIN", *SOLVE, status=1, KOKKOS_TOOLS_LIBS=os.environ["PLUG_IN"], LARDER_SYNC="maybe"
        )
        self.assertIn("LARDER_SYNC", result.stderr)

    @needs_ledger
    def test_a_crash_leaves_a_readable_trace(self):
        said = self.watch("PLAIN", "crash", options=["--trace=t"], status=-signal.SIGKILL).stderr
        self.assertIn("'larder report' reads", said)
        result = self.larder("report", "t")
        self.assertIn("crashed", result.stderr)
        self.assertIn("crash/kept", result.stdout)

    @needs_ledger
    def test_a_program_that_never_finalizes_gets_its_report(self):
        said = self.watch("PLAIN", "quit", 5, options=["--report=r.json"], status=5).stderr
        self.assertIn("quit/kept", said)
        self.assertEqual(largest_peaks(self.saved("r.json"))["quit"], BYTES)

    @needs_ledger
    @unittest.skipUnless("SCENARIOS" in os.environ, "the examples were not built")
    def test_larders_own_views_and_regions_are_counted_once(self):
        result = self.watch("SCENARIOS", "count_fences", options=["--report=r.json"])
        self.assertIn("fences 0", result.stdout)
        report = self.saved("r.json")
        self.assertEqual(shelves_of(report)["fences"].keys(), {"device"})
        views = report["places"]["device"]["at_peak"]
        self.assertCountEqual(
            [(view["label"], view["region"]) for view in views if "fences" in view["label"]],
            [("fences/view", ""), ("fences/inner", "watched")],
        )
        self.assertNotIn("watched/fences", shelves_of(report))
