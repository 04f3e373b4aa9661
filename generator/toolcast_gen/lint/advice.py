"""Finds tools that work as generated, but that a flag would make safer or easier to choose."""

import re
import shlex
from collections import defaultdict

from toolcast.names import is_credential_name
from toolcast.package.model import BodyField, RequestParameter
from toolcast.schema.view import choice_of
from toolcast_gen.build import Build, Built
from toolcast_gen.model.tools import Argument
from toolcast_gen.text.reporting import counted

# Hexadecimal, with both digits and letters. Underscores are removed first, so a UUID matches too.
_HASH = re.compile(r"(?=[0-9]*[a-f])(?=[a-f]*[0-9])[0-9a-f]{20,}")


def warn_of_credentials(build: Build) -> None:
    """Warn once for each argument name that looks like a credential."""
    by_name: dict[str, list[Built]] = defaultdict(list)
    for built in build.tools:
        for argument in built.tool.arguments:
            if _looks_like_a_credential(argument, build):
                by_name[argument.place.keys[-1]].append(built)
    for name, tools in by_name.items():
        takers = tools[0].tool.name if len(tools) == 1 else counted(len(tools), "tool")
        message = (
            f"`{name}` in {takers} looks like a credential, which the model would have to know. "
            f"Use --hide {shlex.quote(name)}."
        )
        build.diagnostics.warn("credential-argument", tools[0].place, message)


def warn_of_hashed_names(build: Build) -> None:
    for candidate in build.source.candidates:
        # A name that comes from the route has no operation id behind it.
        if candidate.name != candidate.route_name and _HASH.search(candidate.name.replace("_", "")):
            message = f"{candidate.origin} is named {candidate.name}, which tells a model nothing."
            build.diagnostics.warn("hashed-name", candidate.place, message)


def _looks_like_a_credential(argument: Argument, build: Build) -> bool:
    if not isinstance(argument.place, RequestParameter | BodyField):
        return False
    if not is_credential_name(argument.place.name):
        return False
    alternatives = choice_of(argument.schema, build.named_schemas).alternatives
    return any(
        one.schema.get("type", "string") == "string" and "enum" not in one.schema
        for one in alternatives
    )
