"""The memory of a whole process."""

import os
import re

from programs import ProgramTest, needs_ledger


class Limits(ProgramTest):
    def peak_of(self, scenario, **variables):
        said = self.run_program("SCENARIOS", scenario, **variables).stdout
        self.assertEqual(said.count("mean 3\n"), 3, said)
        return int(re.search(r"peak (\d+) MiB", said)[1])

    @needs_ledger
    def test_paged_and_ordinary_views_stay_within_the_limits(self):
        peak = self.peak_of("one_limit", LARDER_LIMIT_HOST="96MiB", LARDER_LIMIT_DEVICE="64MiB")
        if os.environ["HAS_DEVICE"] == "0":  # A device's runtime has much memory of its own.
            self.assertLess(peak, 192)

    def test_a_small_address_space_is_enough(self):
        if os.environ["HAS_DEVICE"] == "1":
            self.skipTest("a device's runtime reserves more")
        self.peak_of("small_address_space")
