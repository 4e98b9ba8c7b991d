"""The command against a service in memory: credentials, TLS, and replies that only AWS gives."""

import itertools
import os
import ssl
import subprocess

import numpy as np
from bucket_test import ARRAY, NO_KEYS, VALUES, BucketTest
from seaweed import KEY_ID, SECRET, free_ports
from servers import InMemory, Reply, error


class Replies(BucketTest):
    def test_odd_keys_and_paged_listings(self):
        self.upload()
        self.assert_downloads()
        self.assertRegex(self.larder("stats", "s3://bucket"), r"é/x.zarr +4.69 KiB +10 +10")
        self.assertIn("Read 10 pages", self.larder("verify", ARRAY + "/"))
        self.assertIn("'..'", self.larder("ls", "s3://bucket/a/../b", status=2))
        self.assertIn("no object or folder", self.larder("ls", "s3://bucket/none", status=1))

    def test_an_array_is_replaced_only_when_forced_and_even_by_itself(self):
        self.upload()
        self.assertIn("exists already", self.upload(status=2))
        self.larder(
            "convert", ARRAY, ARRAY, "--force", "--page-shape=2,20", "--shard-shape=10,20", "--zstd"
        )
        self.assert_downloads()
        self.assertEqual(len(self.front.service.objects), 4)
        self.front.service.objects["notes.zarr/thesis"] = (b"kept", {})
        self.assertIn(
            "not a single",
            self.larder("convert", "in.npy", "s3://bucket/notes.zarr", "--force", status=2),
        )

    def test_a_failed_replacement_keeps_the_old_array(self):
        self.upload()
        before = dict(self.front.service.objects)
        self.front.fault = lambda request, service: (
            error(403, "AccessDenied")
            if "x-amz-copy-source" in request.headers
            else service(request)
        )
        self.assertIn("denied", self.upload("--force", status=1))
        self.assertEqual(self.front.service.objects, before)
        self.front.service.objects["y.zarr/.larder-unfinished"] = (b"another-node 7", {})
        self.assertIn(
            "another-node 7",
            self.larder("convert", "in.npy", "s3://bucket/y.zarr", "--force", status=2),
        )

    def test_no_change_that_arrives_late_undoes_a_newer_one(self):
        self.upload()
        self.upload("--force")
        changes = [request for request, _ in self.front.log if request.method != "GET"]
        np.save(self.folder / "in.npy", VALUES + 1)
        self.upload("--force")
        late = [request for request in changes if request.is_page and ".part" not in request.key]
        self.assertEqual(len(late), 30)
        for request in late:
            self.assertEqual(self.front.service(request).status, 412)
        self.assert_downloads(ARRAY, VALUES + 1)

    def test_a_file_is_read_by_ranges(self):
        self.front.service.objects["x.npy"] = ((self.folder / "in.npy").read_bytes(), {})
        self.front.service.objects["x.h5"] = (b"\x89HDF\r\n\x1a\n", {})
        self.assert_downloads("s3://bucket/x.npy")
        self.assert_downloads(
            "s3://bucket/x.npy", VALUES.ravel()[2:], "--dtype=float64", "--offset=144"
        )
        self.assertIn("download it", self.larder("ls", "s3://bucket/x.h5", status=1))

    def test_racing_writes_and_failed_copies_are_tried_again(self):
        turns = itertools.cycle([True, True, False, False, False])

        def fault(request, service):
            if request.method != "PUT" or not next(turns):
                return service(request)
            is_copy = "x-amz-copy-source" in request.headers
            return (
                error(200, "InternalError") if is_copy else error(409, "ConditionalRequestConflict")
            )

        self.front.fault = fault
        self.upload()
        self.upload("--force")
        self.assert_downloads()
        self.assertLessEqual(
            {200, 409}, {reply.status for _, reply in self.front.log if b"<Error>" in reply.body}
        )

    def test_no_failure_is_taken_for_an_absent_page(self):
        self.upload()
        for reply, words in (
            (error(403, "AccessDenied"), "s3:ListBucket"),
            (error(404, "NoSuchBucket"), "no bucket 'bucket'"),
            (Reply(404, b"<html>a proxy's page</html>"), "HTTP 404"),
            (Reply(307, headers={"location": self.front.url + "/elsewhere"}), "elsewhere"),
            (error(500, "InternalError"), "2 attempts"),
        ):
            self.front.fault = lambda request, service, reply=reply: (
                reply if request.key.endswith("/4.0") else service(request)
            )
            self.assertIn(
                words, self.larder("convert", ARRAY, "out.npy", status=1, AWS_MAX_ATTEMPTS=2)
            )
            self.assertFalse((self.folder / "out.npy").exists())
        self.assertNotIn("/elsewhere", [request.target for request, _ in self.front.log])

    def test_whole_arrays_and_files_open_without_the_right_to_list(self):
        self.upload()
        objects = self.front.service.objects
        objects["x.npy"] = ((self.folder / "in.npy").read_bytes(), {})
        self.front.fault = lambda request, service: (
            service(request) if request.key in objects else error(403, "AccessDenied")
        )
        self.assert_downloads()
        self.assert_downloads("s3://bucket/x.npy")
        self.assertIn(
            "no credentials were found", self.larder("ls", "s3://bucket/y", status=1, **NO_KEYS)
        )
        self.assertNotIn("authorization", self.front.log[-1][0].headers)

    def test_a_service_that_ignores_conditions_has_one_writer(self):
        self.serve(InMemory(heeds_conditions=False))
        objects = self.front.service.objects
        self.upload()
        self.assert_downloads()
        self.assertEqual([key for key in objects if ".larder" in key], [])
        objects["y.zarr/.larder/writer-1"] = (b"another-node 7", {})
        said = self.larder("convert", "in.npy", "s3://bucket/y.zarr", status=1)
        self.assertRegex(said, "another-node 7.*ignores the conditions")

    def test_a_service_that_wants_bare_etags_has_many_writers(self):
        self.serve(InMemory(bare_etags=True))
        self.upload()
        np.save(self.folder / "in.npy", VALUES + 1)
        self.upload("--force")
        self.assert_downloads(ARRAY, VALUES + 1)
        changes = [request for request, _ in self.front.log if request.method != "GET"]
        self.assertEqual([each.key for each in changes if "/writer-" in each.key], [])
        pages = [each for each in changes if each.is_page]
        self.assertGreaterEqual(len(pages), 30)
        for request in pages:
            self.assertTrue(request.headers.keys() & {"if-match", "if-none-match"})

    def test_throttling_is_waited_out_for_longer_than_an_outage(self):
        self.upload()
        # In the time that an outage is given, the backoff leaves room for eleven attempts at most.
        for refusal, status in ((error(503, "SlowDown"), 0), (error(500, "InternalError"), 1)):
            replies = iter([refusal] * 12 + [error(500, "InternalError")])
            self.front.fault = lambda request, service, replies=replies: (
                next(replies, None) or service(request)
            )
            said = self.larder("ls", ARRAY, status=status, LARDER_PAGING_TIMEOUT=2)
            self.assertIn("HTTP 500" if status else "float64", said)

    def test_throttling_that_never_ends_is_named(self):
        self.front.fault = lambda *_: error(503, "SlowDown")
        said = self.larder("ls", ARRAY, status=1, LARDER_PAGING_TIMEOUT=0.2)
        self.assertRegex(said, "(?s)asks to slow down.*attempts; the last: HTTP 503 SlowDown")

    def test_bodies_are_validated_on_a_system_without_md5(self):
        damaged = set()

        def damage_once(request, service):
            if request.body and request.is_page and request.key not in damaged:
                damaged.add(request.key)
                request.body = b"?" + request.body[1:]
            return service(request)

        self.front.fault = damage_once
        self.upload(LD_PRELOAD=os.environ["WITHOUT_MD5"], ASAN_OPTIONS="verify_asan_link_order=0")
        self.assertEqual(len(damaged), 10)
        self.assertFalse(any("content-md5" in request.headers for request, _ in self.front.log))
        self.assert_downloads()

    def test_secrets_stay_out_of_messages(self):
        token = "a-session-token"
        self.front.fault = lambda *_: error(403, "SignatureDoesNotMatch", f"{token} {SECRET}")
        said = self.larder("ls", ARRAY, status=1, AWS_SESSION_TOKEN=token)
        self.assertIn("refuses the credentials in AWS_ACCESS_KEY_ID", said)
        self.assertNotIn(token, said)
        self.assertEqual(self.front.log[0][0].headers["x-amz-security-token"], token)
        for slashes in ("", "/", "//", "///"):
            self.assertIn(
                "no user", self.larder("ls", f"s3:{slashes}{KEY_ID}:{SECRET}@bucket/x", status=2)
            )
        endpoint = self.front.url.replace("//", f"//user:{SECRET}@")
        self.assertIn("no user", self.larder("ls", ARRAY, status=1, AWS_ENDPOINT_URL=endpoint))
        self.assertIn(
            "printable", self.larder("ls", ARRAY, status=1, AWS_SESSION_TOKEN="a\r\nx-evil: 1")
        )
        self.assertIn(
            "lack the secret", self.larder("ls", ARRAY, status=1, AWS_SECRET_ACCESS_KEY="")
        )

    def test_profiles_as_people_save_them(self):
        config = f"""; work
            [profile  work] # a note
            Region=eu-north-1 ; near
            services = local
            [profile sso]
            sso_session = company
            [services local]
            s3 =
              endpoint_url = {self.front.url}/base/"""
        keys = f"[work]\naws_access_key_id = FROM-THE-FILE\naws_secret_access_key={SECRET}\n"
        # If the profile's endpoint were missed, the proxy would keep the request on loopback.
        variables = NO_KEYS | {
            "AWS_PROFILE": "work",
            "AWS_REGION": "",
            "AWS_ENDPOINT_URL": "",
            "no_proxy": "",
        }
        variables |= {"https_proxy": self.front.url, "http_proxy": "", "AWS_MAX_ATTEMPTS": 1}
        for encoding, newline in (("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")):
            (self.folder / "aws-config").write_text(config, encoding, newline=newline)
            (self.folder / "aws-credentials").write_text(keys, encoding, newline=newline)
            self.front.fault = lambda *_: error(404, "NoSuchBucket")
            self.assertIn("no bucket", self.larder("ls", ARRAY, status=1, **variables))
            request = self.front.log.pop()[0]
            self.assertRegex(request.headers["authorization"], r"=FROM-THE-FILE/\d{8}/eu-north-1/")
            self.assertTrue(request.target.startswith("/base/bucket?"))
        self.assertIn(
            "'other' is in neither", self.larder("ls", ARRAY, status=1, AWS_PROFILE="other")
        )
        self.assertIn(
            "export-credentials", self.larder("ls", ARRAY, status=1, AWS_PROFILE="sso", **NO_KEYS)
        )

    def test_the_buckets_region_is_learnt(self):
        moved = Reply(
            301, error(301, "PermanentRedirect").body, {"x-amz-bucket-region": "eu-west-3"}
        )
        self.front.fault = lambda request, service: (
            service(request) if "/eu-west-3/" in request.headers["authorization"] else moved
        )
        self.upload()
        self.assert_downloads()

    def test_tls_is_verified(self):
        words = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        words += " -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        words += " -keyout key.pem -out own.pem"
        subprocess.run(words.split(), cwd=self.folder, check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.folder / "own.pem", self.folder / "key.pem")
        self.serve(InMemory(), tls)
        self.assertIn("cannot be verified", self.upload(status=1))
        misnamed = self.front.url.replace("127.0.0.1", "localhost")
        self.assertIn(
            "cannot be verified",
            self.upload(status=1, AWS_CA_BUNDLE="own.pem", AWS_ENDPOINT_URL=misnamed),
        )
        self.assertEqual(self.front.log, [])
        self.upload(AWS_CA_BUNDLE="own.pem")

    def test_a_silent_endpoint_is_named(self):
        url = f"http://127.0.0.1:{free_ports(1)[0]}"
        self.assertIn(
            f"{url} cannot be reached", self.larder("ls", ARRAY, status=1, AWS_ENDPOINT_URL=url)
        )

    def pages_downloaded(self, expected=VALUES, **variables):
        self.front.log.clear()
        self.larder("convert", ARRAY, "out.npy", "--force", **variables)
        np.testing.assert_array_equal(np.load(self.folder / "out.npy"), expected)
        return sum(request.is_page and len(reply.body) > 1 for request, reply in self.front.log)

    def test_the_nodes_cache_is_validated_and_bounded(self):
        self.upload(LARDER_NODE_CACHE="off")
        self.assertEqual([self.pages_downloaded(), self.pages_downloaded()], [10, 0])
        self.assertEqual(self.pages_downloaded(LARDER_NODE_CACHE="off"), 10)
        changed = VALUES.copy()
        changed[4, 4] = -1
        np.save(self.folder / "in.npy", changed)
        self.upload("--force", LARDER_NODE_CACHE="off")
        self.assertEqual(self.pages_downloaded(changed), 1)
        pieces = [path for path in self.folder.glob("node-cache/*/*") if len(path.name) == 64]
        pieces[0].write_bytes(pieces[0].read_bytes()[:-1] + b"?")
        pieces[1].write_bytes(b"torn")
        self.assertEqual(self.pages_downloaded(changed), 2)
        self.pages_downloaded(changed, LARDER_NODE_CACHE="small:16KiB")
        self.assertIn(
            len([path for path in self.folder.glob("small/*/*") if len(path.name) == 64]),
            (1, 2, 3, 4),
        )
        self.assertIn(
            "LARDER_NODE_CACHE", self.larder("ls", ARRAY, status=1, LARDER_NODE_CACHE="in.npy/x")
        )
