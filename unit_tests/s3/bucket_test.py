"""What the tests of the command against a service in memory share."""

import numpy as np
from programs import ProgramTest
from seaweed import SECRET, variables_for
from servers import Front, InMemory

VALUES = np.arange(600.0).reshape(30, 20)
ARRAY = "s3://bucket/a b+%&é/x.zarr"
NO_KEYS = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}


class BucketTest(ProgramTest):
    def setUp(self):
        super().setUp()
        self.serve(InMemory())
        np.save(self.folder / "in.npy", VALUES)

    def serve(self, service, tls=None):
        self.front = Front(service, tls)
        self.addCleanup(self.front.close)

    def larder(self, *arguments, status=0, **variables):
        variables = variables_for(self.front.url, self.folder) | variables
        result = self.run_program("CLI", *arguments, status=status, **variables)
        self.assertNotIn(SECRET, result.stdout + result.stderr)
        return result.stderr if status else result.stdout

    def upload(self, *options, **variables):
        return self.larder("convert", "in.npy", ARRAY, "--page-shape=3,20", *options, **variables)

    def assert_downloads(self, source=ARRAY, expected=VALUES, *options):
        self.larder("convert", source, "out.npy", "--force", *options)
        np.testing.assert_array_equal(np.load(self.folder / "out.npy"), expected)
