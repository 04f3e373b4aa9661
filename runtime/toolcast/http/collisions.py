"""Keeps one exploded object from setting a field that is withheld in another.

The keys of exploded objects all become names in one query or form, so `filter.tenant` and
`rest.tenant` reach the server as the same parameter.
"""

from collections.abc import Mapping

from toolcast.http import styles
from toolcast.http.request import Request
from toolcast.package.model import HttpToolSpec


def refuse_collisions(spec: HttpToolSpec, request: Request) -> None:
    """Raise ArgumentError if a value of the request would be sent as a withheld field."""
    for withheld in spec.withheld:
        if len(withheld.keys) < 3:
            continue
        location, owner, field, *_ = withheld.keys
        values = getattr(request, location)
        if isinstance(values, Mapping) and _is_exploded(spec, location, owner):
            for name, value in values.items():
                is_spread = isinstance(value, Mapping) and _is_exploded(spec, location, name)
                for key in value if is_spread and name != owner else ():
                    styles.require_free(name, key, {field})


def _is_exploded(spec: HttpToolSpec, location: str, name: str) -> bool:
    if location in ("query", "cookie"):
        return styles.sends_keys_as_names(spec.route.style_of(location, name))
    # An object in a form is JSON, unless the document gives it a style.
    style = spec.route.body.style_of(name) if location == "body" and spec.route.body else None
    return bool(style and style.style and styles.sends_keys_as_names(style))
