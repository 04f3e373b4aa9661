"""The part of a manifest that says how an HTTP tool's call becomes a request."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

SAFE_METHODS = {"GET", "HEAD", "OPTIONS", "TRACE", "QUERY"}
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")  # A `{name}` in a path or a server's URL.

# In the `fields` and `files` of a body, these take the place of a field's name.
WHOLE_BODY = ""
OTHER_FIELDS = "*"  # The fields that are not declared, or the items without a style of their own.


@dataclass(frozen=True)
class WireStyle:
    """How a parameter or a form field is written. None means the default for its location."""

    style: str | None = None
    explode: bool | None = None
    media_type: str | None = None
    allow_reserved: bool = False
    multi_segment: bool = False  # A path value may hold slashes.
    nested: Sequence[str] = ()  # The styles of the lists inside a list, from the outside in.
    fields: Mapping[str, "WireStyle"] = field(default_factory=dict)  # If the value is a form.

    @property
    def explodes(self) -> bool:
        """Whether each item or field is sent by itself, in a query, a cookie or a form."""
        return self.style in (None, "form", "cookie") if self.explode is None else self.explode

    @property
    def sends_keys_as_names(self) -> bool:
        """Whether an object's keys are sent without the name of the object."""
        return self.media_type is None and self.style != "deepObject" and self.explodes


@dataclass(frozen=True)
class BodyFormat:
    """How a request body is written."""

    media_type: str
    encoding: str  # One of json, json_or_text, lines, form, multipart, text and file.
    required: bool
    fields: Mapping[str, WireStyle] = field(default_factory=dict)  # By name, or by list index.
    files: Sequence[str] = ()  # The fields that hold files.

    def style_of(self, name: str) -> WireStyle:
        return self.fields.get(name, WireStyle())


@dataclass(frozen=True)
class SecurityScheme:
    """Where a credential goes in a request, and the text before it, such as "Bearer "."""

    location: str
    name: str
    prefix: str = ""


@dataclass(frozen=True)
class HttpRoute:
    """The method, URL, encodings and security of one operation."""

    method: str
    path: str
    server: str
    server_variables: Mapping[str, str] = field(default_factory=dict)  # The document's defaults.
    accept: str | None = None
    # By location, then by name. Default styles are left out.
    styles: Mapping[str, Mapping[str, WireStyle]] = field(default_factory=dict)
    body: BodyFormat | None = None
    security: Sequence[Sequence[str]] = ()  # Alternatives. Each lists the schemes that it needs.
    reply_headers: Sequence[str] = ()  # Those that the document declares, in lower case.

    @property
    def null_erases(self) -> bool:
        """Whether null in the body removes what the server has, as it does in an update."""
        is_patch = self.body is not None and "patch" in self.body.media_type
        return is_patch or self.method in ("PUT", "PATCH")

    def style_of(self, location: str, name: str) -> WireStyle:
        return self.styles.get(location, {}).get(name, WireStyle())


def bare_media_type(media_type: str) -> str:
    """Return a media type in lower case, without parameters such as `charset`."""
    return media_type.partition(";")[0].strip().lower()
