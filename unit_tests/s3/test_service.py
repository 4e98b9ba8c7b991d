"""The Python package against a real SeaweedFS server, directly and through faults."""

import itertools
import os
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import larder
import numpy as np
from numpy.testing import assert_array_equal
from seaweed import KEY_ID, SECRET, Seaweed, needs_seaweed
from servers import Front, error, forwarding_to

VALUES = np.random.default_rng(1).random((40, 300))


def lose_the_reply(request, service):
    service(request)


def cut_the_body(request, service):
    reply = service(request)
    return replace(reply, cut_after=len(reply.body) // 2)


FAULTS = {
    "500": lambda *_: error(500, "InternalError"),
    "503": lambda *_: error(503, "SlowDown"),
    "a cut connection": lambda *_: None,
    "a short body": cut_the_body,
    "a lost reply": lose_the_reply,
}


@needs_seaweed
class Service(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.server = Seaweed().__enter__()
        cls.addClassCleanup(cls.server.__exit__)
        cls.variables = cls.server.variables(folder.name)
        cls.folder = folder.name

    def setUp(self):
        os.environ.update(self.variables)
        self.prefix = self.id().rpartition(".")[2]
        self.home = f"s3://larder/{self.prefix}"

    def through_a_proxy(self):
        front = Front(forwarding_to(self.server.port))
        self.addCleanup(front.close)
        os.environ["AWS_ENDPOINT_URL"] = front.url
        return front

    def script(self, text, *arguments, **variables):
        """In a process of its own, since Larder reads its settings once."""
        opening = f"import sys, time, larder, numpy as np\nstore = larder.Store({self.home!r})\n"
        words = [sys.executable, "-c", opening + text, *map(str, arguments)]
        result = subprocess.run(
            words, env=os.environ | variables, capture_output=True, text=True, check=False
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def in_zarr(self, mode="r"):
        try:
            import s3fs  # noqa: F401
            import zarr
        except ImportError:
            self.skipTest("this Python lacks zarr or s3fs")
        for name in [
            name for name, value in os.environ.items() if name.startswith("AWS_") and not value
        ]:
            del os.environ[name]
        options = {"key": KEY_ID, "secret": SECRET, "endpoint_url": self.server.url}
        return zarr.open_group(self.home, mode=mode, storage_options=options)

    def write_and_check(self, name, **options):
        expected = VALUES.copy()
        with larder.Store(self.home) as store:
            with store.create(name, VALUES.shape, page_shape=(8, 300), **options) as array:
                array[...] = VALUES
                array.snapshot(f"{name} before").close()
                array[3:20, 7] = expected[3:20, 7] = -1
            store.put(f"{name} blobs", "a+b %", b"bytes")
        with larder.Store(self.home) as store:
            assert_array_equal(store.open(name)[...], expected)
            assert_array_equal(store.open(f"{name} before")[...], VALUES)
            self.assertEqual(store.list(f"{name} blobs"), ["a+b %"])
            self.assertEqual(store.get(f"{name} blobs", "a+b %"), b"bytes")
        return expected

    def test_zarr_python_reads_what_larder_wrote_and_back(self):
        for name, options in (
            ("plain", {}),
            ("deep/é #?", {"compression": "zstd", "shard_shape": (16, 300)}),
        ):
            expected = self.write_and_check(name, **options)
            assert_array_equal(larder.open_file(self.home, name)[5:30, 2:9], expected[5:30, 2:9])
            assert_array_equal(self.in_zarr()[name][...], expected)
        self.in_zarr("a").create_array("theirs", data=VALUES, chunks=(7, 50), shards=(14, 100))
        assert_array_equal(larder.open_file(f"{self.home}/theirs")[...], VALUES)

    def test_erasing_frees_a_name(self):
        self.write_and_check("x")
        store = larder.Store(self.home)
        for tag in ("x", "x before", "x blobs"):
            store.erase(tag)
        self.assertEqual((store.arrays(), store.list("x blobs")), ([], []))
        self.assertIsNone(store.get("x blobs", "a+b %"))
        assert_array_equal(store.create("x", 9, page_shape=2, fill=4)[...], [4] * 9)

    def test_a_tag_that_another_store_erased_is_erased_again(self):
        first, second = larder.Store(self.home), larder.Store(self.home)
        for eraser in (second, first):
            first.put("g/h", "0", b"bytes")
            first.sync()
            eraser.erase("g/h")
        self.assertIsNone(first.get("g/h", "0"))
        first.create("g/i", 3).close()
        for tag in ("g/i", "g"):
            first.erase(tag)
        first.create("g", 3).close()

    def test_forked_children_read_their_own_replies(self):
        text = "import multiprocessing\nwith store.create('x', (99, 9), page_shape=(1, 9)) as x:\n"
        text += "  x[...] = np.arange(99)[:, None]\nx = store.open('x')\nx[0]\n"
        text += "def row(i): return x[i][0]\n"
        text += "pool = multiprocessing.get_context('fork').Pool(4)\n"
        text += "assert pool.map(row, range(99), 1) == [*range(99)]"
        self.script(text, LARDER_NODE_CACHE="off")

    def test_long_listings_large_pages_and_empty_blobs(self):
        large = np.arange(2_500_000.0)
        with larder.Store(self.home) as store:
            store.create("many", 1100, page_shape=1)[...] = 1
            store.create("large", large.shape, page_shape=large.size)[...] = large
            store.put("tag", "empty", b"")
        self.assertEqual(len(larder.Store(self.home).list("many")), 1100)
        self.assertEqual(larder.Store(self.home).get("tag", "empty"), b"")
        front = self.through_a_proxy()
        assert_array_equal(larder.open_file(self.home, "large")[...], large)
        self.assertEqual(
            sum(request.is_page and reply.status == 206 for request, reply in front.log), 3
        )

    def test_a_snapshot_moves_no_page(self):
        front = self.through_a_proxy()
        with larder.Store(self.home).create("x", VALUES.shape, page_shape=(8, 300)) as array:
            array[...] = VALUES
            array.sync()
            front.log.clear()
            array.snapshot("y").close()
        self.assertLess(
            max(len(request.body) + len(reply.body) for request, reply in front.log), 8 * 300 * 8
        )
        assert_array_equal(larder.open_file(self.home, "y")[...], VALUES)

    def test_processes_patch_one_page_together(self):
        larder.Store(self.home).create("x", (4, 15), int).close()
        text = "x, row = store.open('x'), int(sys.argv[1])\n"
        text += "for i in range(15):\n  x[row, i] = 1 + row * 15 + i\n  x.sync()"
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda row: self.script(text, row), range(4)))
        assert_array_equal(larder.open_file(self.home, "x")[...].ravel(), range(1, 61))

    def test_processes_on_a_node_download_a_page_once(self):
        self.script("store.create('x', 64000, page_shape=4000)[...] = 3", LARDER_NODE_CACHE="off")
        front = self.through_a_proxy()
        with ThreadPoolExecutor(3) as pool:
            sums = list(
                pool.map(lambda _: self.script("print(store.open('x')[...].sum())"), range(3))
            )
        self.assertEqual(sums, ["192000.0\n"] * 3)
        statuses = sorted(reply.status for request, reply in front.log if request.is_page)
        self.assertEqual(statuses, [206] * 16 + [304] * 32)

    def test_faults_that_pass_are_survived(self):
        front = self.through_a_proxy()
        for name, fault in FAULTS.items():
            with self.subTest(name):
                # Each distinct request fails the first time, and every third time after that.
                turns = {}

                def sometimes(request, service, fault=fault, turns=turns):
                    turn = next(
                        turns.setdefault((request.method, request.target), itertools.count())
                    )
                    return fault(request, service) if turn % 3 == 0 else service(request)

                front.fault = sometimes
                self.write_and_check(name)
                self.assertGreater(len(turns), 20)

    def test_a_stalled_put_that_arrives_late_undoes_nothing(self):
        front = self.through_a_proxy()
        first, has_arrived = threading.Lock(), threading.Event()

        def fault(request, service):
            if not (request.is_page and request.method == "PUT" and first.acquire(blocking=False)):
                return service(request)
            while not any(b"newer" in each.body and reply for each, reply in front.log):
                time.sleep(0.01)
            reply = service(request)
            has_arrived.set()
            return reply

        front.fault = fault
        text = "for text in (b'older', b'newer'):\n  store.put('tag', '0', text)\n  store.sync()"
        self.script(text, LARDER_PAGING_TIMEOUT="8")
        self.assertTrue(has_arrived.wait(60))
        self.assertEqual(larder.Store(self.home).get("tag", "0"), b"newer")

    def test_a_stalled_read_is_tried_again(self):
        self.script("store.create('x', 10)[...] = 3")
        front = self.through_a_proxy()
        first, released = threading.Lock(), threading.Event()
        self.addCleanup(released.set)
        front.fault = lambda request, service: (
            released.wait() and None
            if request.is_page and first.acquire(blocking=False)
            else service(request)
        )
        self.assertEqual(
            self.script("print(store.open('x')[...].sum())", LARDER_PAGING_TIMEOUT="8"), "30.0\n"
        )
        self.assertTrue(first.locked())

    def test_a_failed_sync_loses_nothing(self):
        front = self.through_a_proxy()
        os.environ["AWS_MAX_ATTEMPTS"] = "2"
        self.addCleanup(os.environ.pop, "AWS_MAX_ATTEMPTS")
        with larder.Store(self.home).create("x", VALUES.shape, page_shape=(8, 300)) as array:
            array[...] = VALUES
            front.fault = FAULTS["503"]
            self.assertRaisesRegex(larder.StoreError, "503 SlowDown", array.sync)
            front.mend()
        assert_array_equal(larder.open_file(self.home, "x")[...], VALUES)

    def test_the_server_restarts_in_the_middle_of_a_run(self):
        self.script("store.create('x', 4000, page_shape=100)[...] = 1", LARDER_NODE_CACHE="off")
        text = (
            "x = store.open('x')\nopen(sys.argv[1], 'w').close()\nfor i in range(0, 4000, 100):\n"
        )
        text += "  x[i : i + 100] += 1\n  x.sync()\n  time.sleep(0.1)"
        flag = os.path.join(self.folder, "running")
        with ThreadPoolExecutor(1) as pool:
            run = pool.submit(
                self.script, text, flag, LARDER_PAGING_TIMEOUT="180", LARDER_NODE_CACHE="off"
            )
            while not os.path.exists(flag) and not run.done():
                time.sleep(0.01)
            time.sleep(0.3)
            self.server.stop()
            self.assertFalse(run.done())
            self.server.start()
            run.result()
        assert_array_equal(larder.open_file(self.home, "x")[...], np.full(4000, 2))

    def test_wrong_credentials_and_a_missing_bucket_are_named(self):
        with self.assertRaisesRegex(larder.StoreError, "no bucket 'absent'"):
            larder.Store("ram:1MiB, s3://absent/run")
        self.assertEqual(self.server.curl("GET", "absent")[0], 404)
        for name in ("AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID"):
            os.environ.update(self.variables | {name: "wrong"})
            self.assertRaisesRegex(
                larder.StoreError, "refuses the credentials", larder.Store, self.home
            )
            self.assertRaisesRegex(
                larder.StoreError, "refuses the credentials", larder.open_file, self.home
            )
