"""The context of a call, and the hidden values that come from it, as JSON."""

import inspect
from collections.abc import Mapping
from typing import Any

from toolcast.errors import SetupError, missing_from_context
from toolcast.functions.secrets import secret_texts
from toolcast.names import is_credential_name, looks_like_credential
from toolcast.package.model import HttpToolSpec, ToolSpec
from toolcast.results.masking import SecretText


def refuse_replaced_secrets(own: Mapping[str, Any], shared: Mapping[str, Any], source: str) -> None:
    """Raise SetupError if a context that several toolsets share would replace a secret of one.

    Nothing says which toolset the shared value is for, and either guess could leak a credential.
    """
    for key in own.keys() & shared.keys():
        if _holds_secret(key, own[key]) and shared[key] != own[key]:
            raise SetupError(
                f"The toolset of {source} has a secret in context[{key!r}], and this call's "
                "context, which other tools get too, has another value there. Give the "
                "call's value another key, or take this one out of toolset(context=...)."
            )


def _holds_secret(name: str, value: Any) -> bool:
    if isinstance(value, str):
        return is_credential_name(name, is_header=True) or looks_like_credential(value, name)
    if isinstance(value, dict) and any(_holds_secret(str(key), value[key]) for key in value):
        return True
    return is_credential_name(name) or any(secret_texts(value))


def hidden_value(spec: ToolSpec, key: str, context: Mapping[str, Any]) -> Any:
    """Return a hidden value as JSON, or None if the application leaves it out on purpose.

    A missing key is an error even for an optional value, which may be a tenant filter. A text
    under a credential's name is marked as a secret, as a `SecretStr` is.
    """
    if key not in context:
        raise missing_from_context(spec.name, key)
    value = context_json(_evaluated(spec, key, context))
    return SecretText(value) if isinstance(value, str) and is_credential_name(key) else value


def with_functions_called(spec: ToolSpec, context: Mapping[str, Any]) -> dict[str, Any]:
    """Return the context with each function for a hidden value replaced by what it returns.

    So each function runs once for a call, however often its value is read.
    """
    keys = {value.context_key for value in spec.supplied}
    return {key: _evaluated(spec, key, context) if key in keys else context[key] for key in context}


def _evaluated(spec: ToolSpec, key: str, context: Mapping[str, Any]) -> Any:
    """Call a function of the context. For a Python tool, a function may be the value itself."""
    value = context[key]
    if not (isinstance(spec, HttpToolSpec) and callable(value)):
        return value
    if inspect.iscoroutinefunction(value):
        raise SetupError(f"context[{key!r}] is async. A hidden value needs an ordinary function.")
    return value(context)


def context_json(value: Any) -> Any:
    """Return a value, such as a UUID, a date or a model, as JSON.

    pydantic would write a `SecretStr` or `SecretBytes` as asterisks. Here it becomes its value, at
    any depth, marked so that it is masked in what the model sees.
    """
    if value is None or isinstance(value, str | int):
        return value
    from pydantic_core import SchemaSerializer, to_jsonable_python  # Slow to import.

    objects = SchemaSerializer({"type": "any"}).to_python(value, by_alias=True)
    return _with_secrets(to_jsonable_python(value, fallback=_secret_only), objects)


def _secret_only(value: Any) -> None:
    """Stand in for a secret that pydantic cannot write. `_with_secrets` fills it in."""
    if not hasattr(value, "get_secret_value"):
        raise SetupError(
            f"A hidden argument cannot be a {type(value).__name__}, which is not JSON."
        )


def _with_secrets(written: Any, objects: Any) -> Any:
    """Put the secrets of `objects` into `written`, which is the same value as JSON."""
    if hasattr(objects, "get_secret_value"):
        return _marked(context_json(objects.get_secret_value()))
    if isinstance(objects, set | frozenset):  # Two copies of a set may differ in order.
        return [context_json(item) for item in objects]
    if isinstance(written, dict) and isinstance(objects, Mapping) and len(written) == len(objects):
        return dict(
            zip(written, map(_with_secrets, written.values(), objects.values()), strict=True)
        )
    if (
        isinstance(written, list)
        and isinstance(objects, list | tuple)
        and len(written) == len(objects)
    ):
        return list(map(_with_secrets, written, objects))
    return written


def _marked(value: Any) -> Any:
    """Return a JSON value in which every string is a `SecretText`."""
    if isinstance(value, dict):
        return {key: _marked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_marked(item) for item in value]
    return SecretText(value) if isinstance(value, str) else value
