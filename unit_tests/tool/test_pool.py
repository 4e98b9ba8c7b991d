"""Stock Views from the pool, by preloading and by linking."""

import os
import re
import signal
import unittest

from commands import CommandTest, tool_lines
from programs import needs_ledger

SOLVE = ("solve", 40_000, 10)


class Pooled:
    def pooled(self, *arguments, options=(), **more):
        return self.watch(self.program, *arguments, options=[*self.options, *options], **more)

    def test_results_are_unchanged(self):
        expected = self.run_program("PLAIN", *SOLVE).stdout
        for check in ("off", "on"):
            result = self.pooled(*SOLVE, options=["--report=r.json"], LARDER_CHECK=check)
            self.assertEqual(result.stdout, expected)
            self.assertGreaterEqual(int(re.search(r"(\d+) from the pool", result.stderr)[1]), 35)
            self.assertNotIn("not pooled", result.stderr)

    def test_a_block_that_is_announced_twice_stays_in_use(self):
        self.assertEqual(self.pooled("forward").stdout, "distinct 1\n")

    def test_temporaries_reuse_their_blocks(self):
        self.pooled("solve", 40_000, 50, options=["--report=r.json"])
        slabs = sum(pool["upstream_allocations"] for pool in self.saved("r.json")["pools"])
        self.assertIn(slabs, range(1, 12))

    @needs_ledger
    def test_nothing_is_counted_twice(self):
        self.watch("PLAIN", *SOLVE, options=["--report=stock.json"])
        self.pooled(*SOLVE, options=["--report=pooled.json"])
        self.assertEqual(self.saved("pooled.json")["shelves"], self.saved("stock.json")["shelves"])

    def test_another_tool_sees_the_same_events_with_fewer_fences(self):
        tool = {"KOKKOS_TOOLS_LIBS": os.environ["TOOL"]}
        stock = tool_lines(self.run_program("PLAIN", *SOLVE, **tool))
        pooled = tool_lines(self.pooled(*SOLVE, **tool))
        self.assertLess(pooled.count("tool: fence"), stock.count("tool: fence"))
        self.assertEqual(
            *([line for line in each if line != "tool: fence"] for each in (pooled, stock))
        )

    @unittest.skipIf(os.environ["HAS_ASAN"] == "1", "under AddressSanitizer a free waits")
    def test_a_block_waits_for_a_running_kernel(self):
        # Beside a device, a block may stay pending for as long as the pool need not wait.
        after = "[01]" if os.environ["DEVICE"] else "1"
        self.assertRegex(self.pooled("in_flight").stdout, f"reused during 0, after {after}")

    def test_threads_get_blocks_of_their_own(self):
        self.assertEqual(self.pooled("threads").stdout, "wrong 0\n")

    @needs_ledger
    def test_a_budget_throws_before_allocating(self):
        said = self.pooled(*SOLVE, status=-signal.SIGABRT, LARDER_BUDGETS="step=800kB").stderr
        self.assertRegex(said, "(?s)larder::OutOfMemory.*the shelf 'step'")


@unittest.skipUnless(os.environ["KOKKOS_IS_SHARED"] == "1", "this Kokkos is static")
class Preloaded(Pooled, CommandTest):
    program, options = "PLAIN", ("--pool",)

    def test_it_says_why_nothing_was_pooled(self):
        said = self.pooled(*SOLVE, LARDER_POOL="none").stderr
        self.assertRegex(said, "(?s)not pooled: LARDER_POOL.* 0 from the pool")
        words = ["env", "-u", "LD_PRELOAD", os.environ["PLAIN"], *SOLVE]
        self.assertIn("reset LD_PRELOAD", self.larder("run", "--pool", *words).stderr)

    @needs_ledger
    @unittest.skipIf(os.environ["DEVICE"], "a trace does not say when kernels ended")
    def test_a_replay_foretells_the_pool(self):
        self.watch("PLAIN", *SOLVE, options=["--trace=t"])
        self.pooled(*SOLVE, options=["--report=r.json"])
        foretold = self.printed("replay", "t")["places"]["host"]
        (real,) = [pool for pool in self.saved("r.json")["pools"] if pool["name"] == "host"]
        self.assertEqual(foretold["peak_reserved"], real["peak_reserved"])
        self.assertEqual(foretold["pooled_calls"], 2 * real["upstream_allocations"])


class Linked(Pooled, CommandTest):
    program, options = "AUTOPOOL", ()

    def test_it_needs_no_wrapper(self):
        result = self.run_program("AUTOPOOL", *SOLVE, LARDER_REPORT="r.json")
        self.assertEqual(
            (result.stdout, result.stderr), (self.run_program("PLAIN", *SOLVE).stdout, "")
        )
        self.assertGreater(
            sum(pool["peak_reserved"] for pool in self.saved("r.json")["pools"]), 1.2e6
        )

    def test_asking_for_the_pool_too_does_no_harm(self):
        self.assertNotIn("not pooled", self.pooled(*SOLVE, options=["--pool"]).stderr)
