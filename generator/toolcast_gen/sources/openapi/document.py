"""What the operations of one document share: its schemas, its replies and its security schemes."""

from collections.abc import Iterable
from functools import cached_property

from toolcast.documents.nodes import DocumentError, Node
from toolcast.documents.openapi import Operation, media_types, operations
from toolcast.package.model import SecurityScheme, bare_media_type
from toolcast.schema.view import Schema
from toolcast_gen.diagnostics import Diagnostics
from toolcast_gen.model import ReplySchema
from toolcast_gen.schemas.flat import any_of
from toolcast_gen.schemas.flatten import Flattener
from toolcast_gen.schemas.parts import PartReader, reference_rule


class Document:
    """An open OpenAPI document. Schemas are read only when an operation asks for them."""

    def __init__(self, root: Node, diagnostics: Diagnostics) -> None:
        self.root = root
        self.diagnostics = diagnostics
        self.legacy = "swagger" in root or root.text("openapi").startswith("3.0")
        self._parts = PartReader(diagnostics, legacy=self.legacy)
        self._flattener = Flattener(diagnostics)
        self.named_schemas = self._flattener.named_schemas
        # A named schema differs in a reply. Replies are never validated, so no fault is reported.
        self._reply_parts = PartReader(Diagnostics(), legacy=self.legacy, with_annotations=False)
        self._reply_flattener = Flattener(Diagnostics(), "reply")
        self.parameter_schemas: dict[object, Schema] = {}  # Many operations share a parameter.
        sections = (
            root["securityDefinitions"],
            root["components"].followed_or_empty()["securitySchemes"],
        )
        self._declared = {
            name: _scheme(node.followed_or_empty())
            for section in sections
            for name, node in section.followed_or_empty().entries()
        }
        self.schemes = {name: found for name, found in sorted(self._declared.items()) if found}

    def schema(self, node: Node) -> Schema:
        """Return the flattened schema of a parameter or a request body."""
        return self._flattener.flatten(self._parts.read(node))

    def read_reply(self, operation: Operation) -> ReplySchema | None:
        """Return the union of the successful JSON replies, or None if there is none."""
        schemas: list[Schema] = []
        may_be_other = may_be_empty = False
        default = [reply for status, reply in operation.replies.items() if status == "default"]
        for reply in operation.successes.values() or default:  # Alone, it describes success too.
            content = _reply_content(self.root, operation, reply)
            if media_type := min(filter(_may_be_json, content), key=_preference, default=None):
                part = self._reply_parts.read(content[media_type])
                schemas.append(self._reply_flattener.flatten(part))
            elif content:
                may_be_other = True
            else:
                may_be_empty = True
        if not schemas or operation.method == "HEAD":
            return None
        return ReplySchema(
            schemas[0] if len(schemas) == 1 else any_of(schemas),
            self._reply_flattener.named_schemas,
            names_are_shared=True,
            may_be_other=may_be_other,
            may_be_empty=may_be_empty,
        )

    def follow(self, node: Node, consequence: str) -> Node | None:
        """Follow a `$ref`, keeping a description beside it. If it is broken, warn and give None."""
        try:
            target = node.followed()
        except DocumentError as error:
            self.diagnostics.warn(reference_rule(error), node, f"{error} {consequence}")
            return None
        if target is not node and "description" in node and isinstance(target.value, dict):
            return target.with_value(target.value | {"description": node.get("description")})
        return target

    def schemes_for(self, operation: Operation, location: str, name: str) -> list[str]:
        """Return the security schemes that put their credential in a parameter of an operation.

        Only the schemes that the operation uses count, since `key` may mean something else to it.
        The Authorization header is the exception: it can only hold a credential.
        """
        place = (location, name.lower())
        named = [
            key
            for key, scheme in self.schemes.items()
            if (scheme.location, scheme.name.lower()) == place
        ]
        if not named or place == ("header", "authorization") or not self._applies_security:
            return named
        used = {key for listed in self._requirements(operation) for key, _ in listed.entries()}
        return [key for key in named if key in used]

    def security(
        self, operation: Operation, parameters: Iterable[tuple[str, str]]
    ) -> list[list[str]]:
        """Return the combinations of security schemes that an operation accepts.

        A parameter that holds a scheme's credential adds that scheme to each combination.
        """
        alternatives = [self._schemes_in(listed) for listed in self._requirements(operation)]
        if not self._applies_security:
            alternatives = [[name] for name in self.schemes]
        for location, name in parameters:
            if schemes := self.schemes_for(operation, location, name):
                alternatives = [
                    names if set(names) & set(schemes) else [*names, scheme]
                    for names in alternatives or [[]]
                    for scheme in schemes
                ]
        return [list(names) for names in dict.fromkeys(map(tuple, alternatives)) if names]

    def _requirements(self, operation: Operation) -> Iterable[Node]:
        holder = operation.node if "security" in operation.node else self.root
        return holder["security"].elements()

    def _schemes_in(self, requirement: Node) -> list[str]:
        for name, node in requirement.entries():
            if name not in self._declared:
                message = f"No security scheme is named {name!r}."
                self.diagnostics.warn("unknown-security-scheme", node, message)
        return [name for name, _ in requirement.entries() if name in self.schemes]

    @cached_property
    def _applies_security(self) -> bool:
        """Whether `security` appears anywhere. If not, the declared schemes apply everywhere."""
        every = operations(self.root, lambda *_: None)
        return "security" in self.root or any("security" in op.node for op in every)


def _scheme(node: Node) -> SecurityScheme | None:
    kind = node.text("type")
    if kind == "apiKey" and node.text("in") in ("header", "query", "cookie") and node.text("name"):
        return SecurityScheme(node.text("in"), node.text("name"))
    words = {
        "basic": "basic",
        "http": node.text("scheme"),
        "oauth2": "bearer",
        "openIdConnect": "bearer",
    }
    if word := words.get(kind):
        return SecurityScheme("header", "Authorization", f"{word.capitalize()} ")
    return None  # Mutual TLS is configured on the HTTP client.


def _reply_content(root: Node, operation: Operation, reply: Node) -> dict[str, Node]:
    """Return a reply's schemas by media type."""
    if "schema" not in reply:
        content = reply["content"].entries()
        return {name: media.followed_or_empty()["schema"] for name, media in content}
    produces = media_types(root, operation, "produces")  # Swagger
    return dict.fromkeys(produces or ["application/json"], reply["schema"])


def _may_be_json(media_type: str) -> bool:
    return bare_media_type(media_type).endswith(("/json", "+json", "*/*"))


def _preference(media_type: str) -> tuple[bool, bool]:
    """Sort first the media type that the Accept header asks for."""
    return media_type != "application/json", "json" not in media_type
