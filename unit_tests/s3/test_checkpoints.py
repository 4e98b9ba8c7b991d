"""Checkpoints in the background, in a bucket."""

import os
import unittest

import numpy as np
from bucket_test import BucketTest
from seaweed import variables_for


@unittest.skipUnless("SCENARIOS" in os.environ, "this build has no Kokkos, or no examples")
class Checkpoints(BucketTest):
    def test_each_has_the_values_of_its_call(self):
        variables = variables_for(self.front.url, self.folder)
        self.run_program(
            "SCENARIOS", "background_checkpoints", HOME_STORE="ram, s3://bucket/a", **variables
        )
        for step in (1, 2):
            saved = f"s3://bucket/a/run/step-{step}"
            self.assert_downloads(f"{saved}/u", np.repeat([step, 0.0], 2048))
            self.assert_downloads(f"{saved}/v", np.full(4096, -float(step)))
        self.assert_downloads("s3://bucket/a/u", np.repeat([3.0, 0.0], 2048))
