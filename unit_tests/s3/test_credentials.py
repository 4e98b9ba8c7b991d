"""Where a profile's credentials come from, and how they are renewed."""

import json
import re

from bucket_test import ARRAY, NO_KEYS, BucketTest
from seaweed import KEY_ID, SECRET
from servers import error

PROCESS = 'credential_process = sh "my tools/issue" "a ; b #c"\n'
KEYS = f"aws_access_key_id = FROM-A-FILE\naws_secret_access_key = {SECRET}\n"
# Prints the next of the prepared outputs, and fails when there is none.
ISSUER = """test "$1" = "a ; b #c" || exit 9
echo >> runs
cat "output-$(wc -l < runs)"
"""


def issued(number, **more):
    keys = {"AccessKeyId": f"KEY-{number}", "SecretAccessKey": SECRET}
    return json.dumps({"Version": 1, "SessionToken": f"token-{number}"} | keys | more)


def key_of(request):
    return re.findall("Credential=([^/]*)", request.headers["authorization"])[0]


class Credentials(BucketTest):
    def prepare(self, *outputs, config=PROCESS, keys=""):
        (self.folder / "my tools").mkdir(exist_ok=True)
        (self.folder / "my tools/issue").write_text(ISSUER)
        (self.folder / "runs").write_text("")
        for number, output in enumerate(outputs, 1):
            (self.folder / f"output-{number}").write_text(output)
        (self.folder / "aws-config").write_text(f"[default]\n{config}")
        (self.folder / "aws-credentials").write_text(f"[default]\n{keys}")
        self.front.log.clear()

    def runs(self):
        return (self.folder / "runs").read_text().count("\n")

    def signers(self):
        return list(dict.fromkeys(key_of(request) for request, _ in self.front.log))

    def test_a_process_runs_once_while_its_credentials_last(self):
        for expiry in ({}, {"Expiration": None}, {"Expiration": "2999-01-01T00:00:00+00:00"}):
            self.prepare(issued(1, **expiry))
            self.upload("--force", **NO_KEYS)
            self.assertEqual((self.runs(), self.signers()), (1, ["KEY-1"]))
            self.assertEqual(self.front.log[-1][0].headers["x-amz-security-token"], "token-1")
        self.assert_downloads()

    def test_expired_credentials_are_renewed_with_no_refusal(self):
        self.prepare(issued(1, Expiration="2001-01-01T00:00:00Z"), issued(2))
        self.upload(**NO_KEYS)
        self.assertEqual((self.runs(), key_of(self.front.log[1][0])), (2, "KEY-2"))

    def test_credentials_that_are_refused_in_a_run_are_renewed_once(self):
        self.upload()
        for refusal in (error(400, "ExpiredToken"), error(403, "InvalidAccessKeyId")):
            self.prepare(issued(1), issued(2))
            self.front.fault = lambda request, service, refusal=refusal: (
                refusal if request.is_page and key_of(request) == "KEY-1" else service(request)
            )
            self.assertIn("Read 10 pages", self.larder("verify", ARRAY, **NO_KEYS))
            self.assertEqual((self.runs(), self.signers()), (2, ["KEY-1", "KEY-2"]))

    def test_renewals_that_do_not_help_end(self):
        self.front.fault = lambda *_: error(400, "ExpiredToken")
        self.prepare(*map(issued, range(10)))
        self.assertRegex(self.upload(status=1, **NO_KEYS), "refuses.*credential_process of")
        self.assertEqual(self.runs(), 4)
        self.assertRegex(self.upload(status=1), "AWS_ACCESS_KEY_ID.*credential_process would")

    def test_a_process_that_fails_is_named_without_its_output(self):
        for outputs, words in (
            ((), "exited with status 1"),
            ((f"export AWS_SECRET_ACCESS_KEY={SECRET}",), "JSON object"),
            ((issued(1, Version=2),), '"Version": 1'),
            ((issued(1, AccessKeyId=None),), "no AccessKeyId"),
            ((issued(1, SessionToken="two\nlines"),), "printable"),
            ((issued(1, Expiration="tomorrow"),), "Expiration"),
        ):
            self.prepare(*outputs)
            said = self.upload(status=1, **NO_KEYS)
            self.assertRegex(said, f"credential_process of the AWS profile 'default'.*{words}")
            self.assertEqual(self.front.log, [])

    def test_sources_rank_as_in_the_tools_of_aws(self):
        for config, keys, variables, signer in (
            (PROCESS + "role_arn = arn:aws:iam::1:role/r\n", KEYS, {}, KEY_ID),
            (PROCESS, KEYS, NO_KEYS, "FROM-A-FILE"),
            (PROCESS + KEYS, "", NO_KEYS, "KEY-1"),
            (PROCESS + "sso_session = company\n", "", NO_KEYS, "KEY-1"),
        ):
            self.prepare(issued(1), config=config, keys=keys)
            self.upload("--force", **variables)
            self.assertEqual(self.signers(), [signer])

    def test_the_keys_beside_a_role_sign_nothing(self):
        role = "role_arn = arn:aws:iam::1:role/r\nsource_profile = default\n"
        for config, keys in ((role, KEYS), (role + KEYS, ""), (role + PROCESS, "")):
            self.prepare(issued(1), config=config, keys=keys)
            self.assertRegex(self.upload(status=1, **NO_KEYS), "by role_arn.*export-credentials")
            self.assertEqual(self.front.log, [])
