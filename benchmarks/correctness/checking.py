"""Checks a generated package against the document that it came from."""

import importlib.util
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2
import jsonschema_rs

from benchmarks.correctness.documents import Document, Operation
from benchmarks.correctness.sampling import CannotSample, sample_call
from benchmarks.correctness.strictness import strict_faults
from benchmarks.correctness.wire import same, wire_faults
from benchmarks.process import TOOLCAST

COLUMNS = ["Operations", "Strict tools", "Calls", "Lossless", "Lossless, plain", "Not sampled"]


@dataclass
class Findings:
    counts: Counter[str] = field(default_factory=Counter)
    not_sampled: Counter[str] = field(default_factory=Counter)  # By reason.
    faults: list[str] = field(default_factory=list)

    def record(self, column: str, subject: object, fault: str | None) -> None:
        if fault:
            self.faults.append(f"{subject}: {fault}")
        else:
            self.counts[column] += 1


class Package:
    """A generated package whose requests go to a list, and never to a server."""

    def __init__(self, folder: Path) -> None:
        spec = importlib.util.spec_from_file_location(folder.name, folder / "__init__.py")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        self.sent: list[httpx2.Request] = []
        client = httpx2.Client(transport=httpx2.MockTransport(self._answer))
        self.tools = module.toolset(http_client=client, base_url="http://127.0.0.1")
        entries = json.loads((folder / "manifest.json").read_bytes())["tools"]
        self.names = {entry["source"]: entry["name"] for entry in entries}
        definitions = json.loads((folder / "responses.json").read_bytes())
        self.strict = {tool["name"]: tool for tool in definitions}
        self.plain = {tool["name"]: tool["inputSchema"] for tool in self.tools.mcp_tools()}

    def _answer(self, request: httpx2.Request) -> httpx2.Response:
        request.read()
        self.sent.append(request)
        return httpx2.Response(204)

    def losses(self, operation: Operation, call: dict[str, Any], plain: bool) -> Iterator[str]:
        """Take a call to the model's arguments, back, and onto the wire. Yield what goes wrong."""
        name = self.names[str(operation)]
        schema = self.plain[name] if plain else self.strict[name]["parameters"]
        try:
            arguments = self.tools.encode(name, call, plain=plain)
            jsonschema_rs.Draft202012Validator(schema).validate(arguments)
            decoded = self.tools.decode(name, json.dumps(arguments), plain=plain)
            self.sent.clear()
            result = self.tools.dispatch(name, json.dumps(arguments), plain=plain)
        except Exception as error:  # Whatever the product raises, it has lost this call.
            yield f"{type(error).__name__}: {error}"
            return
        # A call leaves out its empty parts. A required body must still be sent, as `{}`.
        if not same({"body": {}} | decoded, {"body": {}} | call):
            yield f"it decodes to {json.dumps(decoded)}"
        if not result.ok or len(self.sent) != 1:
            yield f"{len(self.sent)} requests were sent, with the result {result.output}"
        else:
            yield from wire_faults(operation, call, self.sent[0])


def check_document(source: Path, flags: list[str], seed: str) -> Findings:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, Path(scratch).name)  # A module name that is new to this process.
        command = [TOOLCAST, "generate", source, "-o", folder, *flags]
        done = subprocess.run(command, capture_output=True, text=True)
        try:
            if done.returncode == 0:
                return check_package(source, folder, seed)
            operations = len(list(Document(source).operations()))
        except Exception as error:  # One damaged document must not cost the others' counts.
            return Findings(faults=[f"it could not be checked: {error!r:.400}"])
        # A document of webhooks alone rightly gives no package.
        faults = [f"generate failed: {done.stderr}"] if operations else []
        return Findings(Counter(Operations=operations), faults=faults)


def check_package(source: Path, folder: Path, seed: str = "0") -> Findings:
    document, package, findings = Document(source), Package(folder), Findings()
    for operation in document.operations():
        findings.counts["Operations"] += 1
        if str(operation) not in package.names:
            findings.faults.append(f"{operation}: it has no tool")
            continue
        definition = package.strict[package.names[str(operation)]]
        findings.record("Strict tools", operation, next(strict_faults(definition), None))
        for call in _calls(document, operation, seed, findings):
            findings.counts["Calls"] += 1
            for column, plain in [("Lossless", False), ("Lossless, plain", True)]:
                loss = next(package.losses(operation, call, plain), None)
                dialect = "plain" if plain else "strict"
                context = f"in the {dialect} dialect, for {json.dumps(call)}"
                findings.record(column, operation, loss and f"{loss[:400]}\n    {context}")
    return findings


def _calls(document: Document, operation: Operation, seed: str, findings: Findings) -> list[Any]:
    calls = []
    for full in (False, True):
        try:
            call = sample_call(document, operation, seed, full)
        except CannotSample as reason:
            findings.counts["Not sampled"] += 1
            findings.not_sampled[str(reason)] += 1
        else:
            calls += [call] if call not in calls else []
    return calls
