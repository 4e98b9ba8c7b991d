"""A SeaweedFS server on loopback, and the environment in which Larder reaches nothing else."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

KEY_ID, SECRET = "larder-test-key", "a/secret+that-must-never-show"
needs_seaweed = unittest.skipUnless(
    shutil.which("weed") or os.environ.get("CI"), "SeaweedFS is not installed"
)


def variables_for(url, folder):
    """An empty value hides what the user's own environment has."""
    hidden = {name: "" for name in os.environ if name.startswith("AWS_")}
    return hidden | {
        "AWS_ENDPOINT_URL": url,
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_CONFIG_FILE": str(Path(folder, "aws-config")),
        "AWS_SHARED_CREDENTIALS_FILE": str(Path(folder, "aws-credentials")),
        "AWS_EC2_METADATA_DISABLED": "true",
        "LARDER_NODE_CACHE": str(Path(folder, "node-cache")),
        "no_proxy": "*",
    }


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


class Seaweed:
    """It has the bucket `larder`."""

    def __init__(self, parent=None):
        self.folder = Path(tempfile.mkdtemp(dir=parent))
        parts = [
            f"{part}.port{kind}"
            for part in ("s3", "master", "volume", "filer")
            for kind in ("", ".grpc")
        ]
        self.ports = dict(zip(parts, free_ports(len(parts)), strict=True))
        self.port = self.ports["s3.port"]
        self.url = f"http://127.0.0.1:{self.port}"
        keys = [{"accessKey": KEY_ID, "secretKey": SECRET}]
        user = {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [user]}))
        (self.folder / "data").mkdir()

    def variables(self, folder):
        return variables_for(self.url, folder)

    def start(self):
        options = (
            "-dir=data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none -master.telemetry=false"
        )
        options += " -master.volumeSizeLimitMB=256 -volume.max=100 -volume.preStopSeconds=0"
        options += " -s3 -s3.port.iceberg=0 -s3.config=s3.json"
        options += " -s3.localSocket=s3.socket -filer.localSocket=filer.socket"
        ports = [f"-{name}={port}" for name, port in self.ports.items()]
        with (self.folder / "log").open("a") as log:
            words = ["weed", "server", *options.split(), *ports]
            self.process = subprocess.Popen(words, cwd=self.folder, stdout=log, stderr=log)

    def stop(self):
        """It closes its ports at once, and then spends half a minute seeking its own master."""
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(3)
        self.process.kill()
        self.process.wait()

    def curl(self, method, path, *options):
        """The status of a request that curl signs, and the body."""
        signing = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", f"{KEY_ID}:{SECRET}"]
        signing += ["-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        words = [
            "curl",
            "-sS",
            "--noproxy",
            "*",
            "-w",
            "%{http_code}",
            "-X",
            method,
            *signing,
            *options,
        ]
        said = subprocess.run(
            [*words, f"{self.url}/{path}"], capture_output=True, check=False
        ).stdout
        return int(said[-3:]), said[:-3]

    def __enter__(self):
        self.start()
        deadline = time.monotonic() + 120
        while self.curl("PUT", "larder")[0] not in (200, 409):
            if time.monotonic() > deadline or self.process.poll() is not None:
                log = (self.folder / "log").read_text()
                self.__exit__()
                raise RuntimeError("SeaweedFS did not start:\n" + log[-3000:])
            time.sleep(0.2)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)
