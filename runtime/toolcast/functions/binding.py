"""Ties a generated tool to the user's function as it is now."""

import importlib
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ValidationError

from toolcast import jsontext
from toolcast.codec.explain import MAX_PROBLEMS
from toolcast.codec.position import mismatch
from toolcast.errors import ArgumentError, SetupError, missing_from_context
from toolcast.functions.signature import arguments_model, takes_instance, tool_parameters
from toolcast.manifest import Entry


class Binding:
    def __init__(self, entry: Entry, remedy: str) -> None:
        function = entry["function"]
        module = importlib.import_module(function["module"])
        try:
            self._parameters = {p.name: p for p in tool_parameters(module, function["name"])}
        except AttributeError:
            raise SetupError(f"{entry['source']} no longer exists. {remedy}") from None
        then = function["signature"]
        now = {name: parameter.fingerprint() for name, parameter in self._parameters.items()}
        if changed := [name for name in then | now if then.get(name) != now.get(name)]:
            raise SetupError(
                f"The signature of {entry['source']} has changed since its tool was generated "
                f"({', '.join(changed)}). {remedy}"
            )
        self.takes_instance = takes_instance(module, function["name"])
        self._entry = entry

    def keywords(self, call: Mapping[str, Any], context: Mapping[str, Any]) -> dict[str, Any]:
        """Return real instances of the annotated types, by stub parameter."""
        try:
            model = self._model.model_validate_json(jsontext.dump(call))
        except ValidationError as error:
            problems = error.errors(include_url=False)[:MAX_PROBLEMS]
            sentences = (str(mismatch(p["loc"], f"is invalid: {p['msg']}.")) for p in problems)
            raise ArgumentError(" ".join(sentences)) from error
        values = {
            str(self._model.model_fields[field].validation_alias): getattr(model, field)
            for field in model.model_fields_set
        }
        found = {}
        for argument in self._entry["arguments"]:
            if argument["at"]:
                if argument["at"][0] in values:
                    found[argument["parameter"]] = values[argument["at"][0]]
            elif (key := argument["context"]) in context:
                found[argument["parameter"]] = context[key]
            elif self._parameters[key].required:
                raise missing_from_context(self._entry["name"], key)
        return found

    @cached_property
    def _model(self) -> type[BaseModel]:
        spoken = [argument["at"][0] for argument in self._entry["arguments"] if argument["at"]]
        return arguments_model(self._parameters[name] for name in spoken)
