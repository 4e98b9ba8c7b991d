"""A server on loopback that injects faults, in front of a real service or of one in memory."""

import base64
import hashlib
import http.client
import http.server
import re
import socket
import struct
import threading
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote_plus, unquote, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    body: bytes

    @property
    def key(self):
        return unquote(urlsplit(self.target).path).lstrip("/").partition("/")[2]

    @property
    def is_page(self):
        return re.fullmatch(r"[\d.]+", self.key.rpartition("/")[2]) is not None


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut_after: int | None = None
    """The connection ends after this many bytes of the body."""


def error(status, code, message="injected"):
    return Reply(status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode())


def check_digests(request):
    """As a bucket with object locks does, it asks for an MD5 or a checksum."""
    headers, sha256 = request.headers, hashlib.sha256(request.body)
    if headers["x-amz-content-sha256"] not in ("UNSIGNED-PAYLOAD", sha256.hexdigest()):
        return error(400, "XAmzContentSHA256Mismatch")
    digests = {"content-md5": hashlib.md5(request.body), "x-amz-checksum-sha256": sha256}
    right = [
        headers[name] == base64.b64encode(digest.digest()).decode()
        for name, digest in digests.items()
        if name in headers
    ]
    if not right:
        return error(400, "InvalidRequest")
    return None if all(right) else error(400, "BadDigest")


def forwarding_to(port):
    def forward(request):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        try:
            connection.request(request.method, request.target, request.body, request.headers)
            reply = connection.getresponse()
            headers = {name.lower(): value for name, value in reply.getheaders()}
            headers.pop("transfer-encoding", None)
            return Reply(reply.status, reply.read(), headers)
        finally:
            connection.close()

    return forward


class InMemory:
    """Enough of S3 for Larder, as AWS documents it. A listing has three names a page.

    With `bare_etags`, If-Match is compared with the ETag less its quotes, as in Ceph's gateway.
    """

    def __init__(self, heeds_conditions=True, bare_etags=False):
        self.bare_etags = bare_etags
        self.objects = {}
        self.heeds_conditions = heeds_conditions
        self.lock = threading.Lock()

    def etag(self, key):
        return f'"{hashlib.md5(self.objects[key][0]).hexdigest()}"' if key in self.objects else None

    def __call__(self, request):
        with self.lock:
            if request.method == "DELETE":
                if self.fails_a_condition(request):
                    return error(412, "PreconditionFailed")
                self.objects.pop(request.key, None)
                return Reply(204)
            if request.method == "PUT":
                return self.put(request)
            return self.get(request) if request.key else self.list(request)

    def fails_a_condition(self, request):
        headers, old = request.headers, self.etag(request.key)
        if old and self.bare_etags:
            old = old.strip('"')
        differs = headers.get("if-match", old) != old or "if-none-match" in headers
        return self.heeds_conditions and old is not None and differs

    def put(self, request):
        headers, old = request.headers, self.etag(request.key)
        if self.fails_a_condition(request):
            return error(412, "PreconditionFailed")
        if source := headers.get("x-amz-copy-source"):
            key = unquote(source).split("/", 2)[2]
            if key not in self.objects:
                return error(404, "NoSuchKey")
            self.objects[request.key] = self.objects[key]
            return Reply(200, b' \n<?xml version="1.0"?><CopyObjectResult/>')
        if request.body and (refusal := check_digests(request)):
            return refusal
        if self.heeds_conditions and "if-match" in headers and old is None:
            return error(404, "NoSuchKey")
        notes = {name: value for name, value in headers.items() if name.startswith("x-amz-meta-")}
        self.objects[request.key] = (request.body, notes)
        return Reply(200, headers={"etag": self.etag(request.key)})

    def get(self, request):
        if request.key not in self.objects:
            return error(404, "NoSuchKey")
        body, notes = self.objects[request.key]
        headers = notes | {"etag": self.etag(request.key)}
        if request.headers.get("if-none-match") == headers["etag"]:
            return Reply(304, headers=headers)
        if "range" not in request.headers:
            return Reply(200, body, headers)
        first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
        if first >= len(body):
            return error(416, "InvalidRange")
        headers["content-range"] = f"bytes {first}-{min(last, len(body) - 1)}/{len(body)}"
        return Reply(206, body[first : last + 1], headers)

    def list(self, request):
        query = dict(parse_qsl(urlsplit(request.target).query))
        prefix = query.get("prefix", "")
        names = {
            prefix + re.match("[^/]*/?", key[len(prefix) :])[0]
            for key in self.objects
            if key.startswith(prefix)
        }
        names = sorted(name for name in names if name > query.get("continuation-token", ""))
        text = "<EncodingType>url</EncodingType>"
        for name in names[:3]:
            outer, inner = (
                ("CommonPrefixes", "Prefix") if name.endswith("/") else ("Contents", "Key")
            )
            text += f"<{outer}><{inner}>{quote_plus(name, safe='/')}</{inner}></{outer}>"
        if len(names) > 3:
            token = names[2].replace("&", "&amp;").replace("<", "&lt;")
            text += "<IsTruncated>true</IsTruncated>"
            text += f"<NextContinuationToken>{token}</NextContinuationToken>"
        return Reply(200, f"<ListBucketResult>{text}</ListBucketResult>".encode())


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(
            self.command, self.path, headers, self.rfile.read(int(headers.get("content-length", 0)))
        )
        reply = self.server.fault(request, self.server.service)
        self.server.log.append((request, reply))
        self.close_connection = reply is None or reply.cut_after is not None
        if reply is None:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return
        self.send_response_only(reply.status)
        for name, value in (reply.headers | {"content-length": len(reply.body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body[: reply.cut_after])

    do_GET = do_PUT = do_DELETE = serve


class Front(http.server.ThreadingHTTPServer):
    """`fault(request, service)` gives each reply, or None to cut the connection."""

    request_queue_size = 128

    def __init__(self, service, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.service = service
        self.log = []
        self.mend()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def mend(self):
        self.fault = lambda request, service: service(request)

    def handle_error(self, *_):
        """Clients hang up on purpose."""

    def close(self):
        self.shutdown()
        self.server_close()
