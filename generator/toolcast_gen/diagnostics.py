"""Warnings and errors about a source. Each has a stable rule id, a place and a remedy."""

from dataclasses import dataclass

from toolcast.documents.nodes import DocumentFiles, Node

REMEDIES = {
    "dangling-reference": "Correct the $ref, or add what it points at.",
    "remote-reference": "Save the file beside the spec, and make the $ref relative.",
    "malformed-keyword": "Give the keyword a value of the kind that JSON Schema asks for.",
    "invalid-pattern": "Write the pattern as an ECMA-262 regular expression.",
    "invalid-default": "Give a default that fits the schema.",
    "contradiction": "Make the schema's parts agree.",
    "endless-recursion": "Make one of the properties on the cycle optional.",
    "too-many-alternatives": "Combine fewer unions in one allOf.",
    "malformed-parameter": "List it under `parameters`, with a legal `name` and an `in`.",
    "undeclared-path-parameter": "Declare it with `in: path`.",
    "unused-path-parameter": "Write it in the path as {name}, not as :name, or remove it.",
    "unknown-security-scheme": "Declare the scheme, or pass headers= to toolset().",
    "unusable-operation": "Fix it, or leave it out with --exclude.",
    "unknown-method": "Copy it to get, post and so on, as an overlay can, or use --exclude.",
    "misplaced-operation": "Put it, or a $ref to it, directly under a path. Check the indentation.",
    "size-limit": "To keep more structure, choose arguments with --keep or --drop.",
    "over-budget": "Raise --budget, or remove arguments with --keep, --drop or --pin.",
    "name-clash": "Choose names with --rename, or give each operation its own operationId.",
    "type-name-clash": "Rename one of the schemas, if the suffix is in your way.",
    "missing-annotation": "Annotate the parameter. Use Any for free JSON.",
    "variadic-parameter": "Take a list or a dict in a named parameter.",
    "unsupported-type": "Use a type that pydantic can read from JSON, or mark it Injected[...].",
    "unresolved-annotation": "Import the name at run time, or mark the parameter Injected[...].",
    "injected-field": "Take that value in a parameter of the function, marked Injected[...].",
    "guarded-route": "Name the application as the source, as in app.main:app, so that they run.",
    "not-a-function": "Leave the function undecorated, and make the framework's tool elsewhere.",
    "unwritable-result": "Return a dict, a dataclass or a pydantic model of the fields to show.",
    "repeated-key": "Join the two entries, or remove one.",
    "overlay-target": "Correct the target. A query does not follow $ref: name the schema itself.",
    "invalid-document": "Fix the document. Without --validate, generate reads it as it is.",
    "credential-argument": "Hide it, and give its value in toolset(context=...).",
    "hashed-name": "Name the tools with --names route or --names summary.",
    "no-description": "Say when to use the tool, in the source or with --describe.",
    "outside-reference": "Check that a model may see that file, or move it into the folder.",
    "huge-schema": "Fit it with --budget, or remove arguments with --keep or --drop.",
}


class Fatal(Exception):
    """The command cannot run. The text names the cause and what to do."""


class Unusable(Exception):
    """One operation or function cannot become a tool."""

    def __init__(self, reason: str, rule: str = "unusable-operation") -> None:
        super().__init__(reason)
        self.rule = rule


@dataclass(frozen=True, order=True)
class Place:
    """Where in a source file a finding is."""

    file: str
    at: str = ""  # A JSON pointer such as "#/paths", or a line such as ":12".

    def __str__(self) -> str:
        return self.file + self.at


@dataclass(frozen=True, order=True)
class Diagnostic:
    """One warning or error."""

    rule: str
    place: Place
    message: str
    remedy: str
    is_error: bool = False


def place_of(node: Node) -> Place:
    return Place(str(node.file), node.at)


class Diagnostics:
    """Collects findings without duplicates, since many tools may read one faulty schema."""

    def __init__(self) -> None:
        self._found: set[Diagnostic] = set()

    def warn(self, rule: str, where: Node | Place, message: str) -> None:
        place = where if isinstance(where, Place) else place_of(where)
        self._found.add(Diagnostic(rule, place, message, REMEDIES[rule]))

    def warn_of_repeated_keys(self, files: DocumentFiles) -> None:
        for node in files.repeated_keys:
            self.warn("repeated-key", node, "The key is repeated. Only its last value is read.")

    def error(self, rule: str, place: Place, message: str) -> None:
        self._found.add(Diagnostic(rule, place, message, REMEDIES[rule], is_error=True))

    def sorted(self) -> list[Diagnostic]:
        return sorted(self._found)
