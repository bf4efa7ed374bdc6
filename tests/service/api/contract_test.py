"""Holds kilnd to docs/openapi.yaml, and to the exchanges that were recorded at each release.

usage: contract_test.py KILND [--record]

With --record, exchanges that have no "response" yet get the one that KILND gives.
"""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import jsonschema
import yaml

HERE = Path(__file__).parent
RECORDED = HERE / "recorded/exchanges.json"
HANDLE = re.compile(r"kiln:[0-9a-f]{64}")
ROLES = ["read", "compile", "publish", "admin"]
# Values that follow the toolkit, the machine or the clock. Only their presence is promised.
VARYING = {
    *("toolkit", "version", "fingerprint", "directory", "build_id", "architectures", "sha256"),
    *("options", "log", "detail", "sandbox_gaps", "history", "time", "pid", "uptime_seconds"),
    *("queued_milliseconds", "ran_milliseconds", "saved_seconds", "connections", "requests"),
    *("running", "bytes", "disk_bytes", "pinned_bytes", "hits_by_tier", "label"),
}


def resolved(node, root):
    """Inlines each $ref, and closes each object, so that an undocumented field fails."""
    if isinstance(node, list):
        return [resolved(each, root) for each in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, section, name = node["$ref"].split("/")
        return resolved(root["components"][section][name], root)
    closing = {"additionalProperties": False} if "properties" in node else {}
    return closing | {key: resolved(value, root) for key, value in node.items()}


DOCUMENT = yaml.safe_load((HERE / "../../../docs/openapi.yaml").read_text())
OPERATIONS = {
    (method.upper(), path): operation
    for path, methods in resolved(DOCUMENT["paths"], DOCUMENT).items()
    for method, operation in methods.items()
}


def route_of(request):
    for method, path in OPERATIONS:
        if method == request["method"] and re.fullmatch(
            re.sub("{.*}", "[^/]+", path), request["path"]
        ):
            return method, path
    raise LookupError(f"{request['method']} {request['path']} is not documented")


class Service:
    """A kilnd with one token for each role, all of one tenant."""

    def __init__(self, directory, *flags):
        self.socket = f"{directory}/socket"
        tokens = Path(directory, "tokens")
        tokens.write_text("".join(f"a-token-that-may-{role} team {role}\n" for role in ROLES))
        self.process = subprocess.Popen(
            [KILND, f"--listen=unix:{self.socket}", f"--data={directory}/data", "--workers=1"]
            + [f"--tokens={tokens}", "--log-level=error", "--idle-exit=10m", *flags],
            stdout=subprocess.PIPE,
            env={name: value for name, value in os.environ.items() if "KILN" not in name},
        )
        assert self.process.stdout.readline(), "kilnd did not start"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.call({"method": "POST", "path": "/v1/stop"})
        self.process.communicate()

    def call(self, request):
        role = request.get("role", "admin")
        connection = http.client.HTTPConnection("localhost")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect(self.socket)
            body = json.dumps(request["body"]).encode() if "body" in request else None
            headers = {"Authorization": f"Bearer a-token-that-may-{role}"} if role else {}
            try:
                connection.request(request["method"], request["path"], body, headers)
            except BrokenPipeError:
                pass  # It was refused by its head.
            reply = connection.getresponse()
            response = {"status": reply.status, "type": reply.headers.get_content_type()}
            content = reply.read()
        if response["type"].endswith("json"):
            return response | {"body": json.loads(content)}
        return response | {"content": content}


def replay(service, exchanges):
    """The responses, with each handle translated to and from the one that was recorded."""
    actual = {}

    def translated(message, handles):
        text = json.dumps(message, default=lambda content: None)
        return json.loads(HANDLE.sub(lambda found: handles.get(found[0], found[0]), text))

    for exchange in exchanges:
        response = service.call(translated(exchange["request"], actual))
        response.pop("content", None)
        old, new = (each.get("body", {}) for each in (exchange.get("response", {}), response))
        if "handle" in old and "handle" in new:
            actual.setdefault(old["handle"], new["handle"])
        yield translated(response, {new: old for old, new in actual.items()})


class Contract(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        directory = cls.enterClassContext(tempfile.TemporaryDirectory())
        cls.service = cls.enterClassContext(Service(directory))
        cls.exchanges = json.loads(RECORDED.read_text())
        cls.responses = list(replay(cls.service, cls.exchanges))

    def assert_conforms(self, request, response):
        operation = OPERATIONS[route_of(request)]
        if response["status"] == 200 and "body" in request:
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.validate(request["body"], schema)
        described = operation["responses"]["200" if response["status"] == 200 else "default"]
        jsonschema.validate(
            response.get("body"), described["content"][response["type"]].get("schema", {})
        )

    def assert_keeps(self, old, new, where):
        if isinstance(old, dict):
            for key, value in old.items():
                self.assertIn(key, new, where)
                if key not in VARYING:
                    self.assert_keeps(value, new[key], f"{where}.{key}")
        elif isinstance(old, list):
            self.assertEqual(len(old), len(new), where)
            for pair in zip(old, new, strict=True):
                self.assert_keeps(*pair, where)
        else:
            self.assertEqual(old, new, where)

    def test_answers_keep_all_that_was_recorded(self):
        for exchange, response in zip(self.exchanges, self.responses, strict=True):
            with self.subTest(request=exchange["request"]):
                self.assert_keeps(exchange["response"], response, "response")

    def test_requests_and_answers_are_as_documented(self):
        for exchange, response in zip(self.exchanges, self.responses, strict=True):
            with self.subTest(request=exchange["request"]):
                self.assert_conforms(exchange["request"], response)

    def test_a_private_service_adopts_a_toolkit_as_documented(self):
        listing = self.service.call({"method": "GET", "path": "/v1/toolkits"})
        toolkit = listing["body"]["toolkits"][0]
        request = {"method": "POST", "path": "/v1/toolkits", "body": {"path": toolkit["directory"]}}
        with tempfile.TemporaryDirectory() as directory, Service(directory, "--private") as private:
            response = private.call(request)
        self.assertEqual(response["body"], toolkit)
        self.assert_conforms(request, response)

    def test_every_route_is_documented_and_recorded(self):
        metrics = self.service.call({"method": "GET", "path": "/metrics"})["content"].decode()
        served = set(re.findall('route="(.*?)"', metrics))
        self.assertEqual(served, {path for _, path in OPERATIONS})
        self.assertEqual({route_of(each["request"]) for each in self.exchanges}, set(OPERATIONS))

    def test_each_operation_needs_its_documented_role(self):
        ranks = [None, *ROLES]
        for (method, path), operation in OPERATIONS.items():
            needed = ranks.index(operation.get("x-role"))
            # An administrator's calls are not made, since one of them stops the service.
            for rank, role in enumerate(ranks[:-1]):
                with self.subTest(method=method, path=path, role=role):
                    request = {"method": method, "path": re.sub("[{}]", "", path), "role": role}
                    refused = self.service.call(request)["status"] in (401, 403)
                    self.assertEqual(refused, rank < needed)


def record():
    exchanges = json.loads(RECORDED.read_text())
    with tempfile.TemporaryDirectory() as directory, Service(directory) as service:
        for exchange, response in zip(exchanges, replay(service, exchanges), strict=True):
            exchange.setdefault("response", response)
    text = json.dumps(exchanges, indent=1)
    RECORDED.write_text(re.sub('("directory": )".*"', r'\1"/usr/local/cuda"', text) + "\n")


if __name__ == "__main__":
    KILND = sys.argv.pop(1)
    if "--record" in sys.argv:
        record()
    else:
        unittest.main()
