"""The `tool_choice` option, which is written the same way for both APIs."""

from collections.abc import Container, Mapping, Sequence
from typing import Literal

from toolcast.providers.adapter import Adapter, Item

ToolChoice = str | Sequence[str] | Mapping[Literal["required"], Sequence[str]]

_MODES = ("auto", "none", "required")
_NAMING_KEYS = ("type", "name", "server_label")


class ChoiceRule:
    """Which tools the model may or must call. Raises ValueError for an invalid choice."""

    def __init__(
        self, given: ToolChoice, adapter: Adapter, functions: Container[str], built_in: list[Item]
    ) -> None:
        self._adapter = adapter
        self._mode, self.names = _parsed(given)
        self._forced: str | None = None
        self._is_subset = not isinstance(given, str)
        if self._is_subset and not self.names:
            raise ValueError('tool_choice is empty. To allow no tool, pass "none".')
        self._references = [self._reference(name, functions, built_in) for name in self.names]

    def request(self, helpers: Sequence[str]) -> Item:
        """Return the choice as fields of a request.

        `helpers` names toolcast's own tools, such as `read_result`, which are allowed beside a
        subset.
        """
        if self._forced:
            return {"tool_choice": self._adapter.choice(self._forced)}
        if self._is_subset:
            references = [*self._references, *map(self._adapter.choice, self._added(helpers))]
            return {"tool_choice": self._adapter.subset(self._mode, references)}
        if self.names:
            return {"tool_choice": self._references[0]}
        return {} if self._mode == "auto" else {"tool_choice": self._mode}

    def allowed(self, helpers: Sequence[str]) -> list[str] | None:
        """Return the names that the model may call now, or None if it may call any."""
        if self._forced:
            return [self._forced]
        return [*self.names, *self._added(helpers)] or ([] if self._mode == "none" else None)

    def ever_allows(self, name: str) -> bool:
        """Whether a tool may be called once the rule is relaxed."""
        return name in self.names if self._is_subset else self._mode != "none"

    def relax(self) -> None:
        """Stop forcing a call, or the model could never answer. A subset still applies."""
        self._forced = None
        if self._mode == "required":
            self._mode = "auto"
            self.names = self.names if self._is_subset else []

    def force(self, name: str) -> None:
        """Require a call of this function on the next turn."""
        self._forced = name

    def as_option(self) -> ToolChoice:
        """Return the `tool_choice` option that means what the relaxed rule does."""
        return self.names or self._mode

    def _added(self, helpers: Sequence[str]) -> list[str]:
        """Return the helpers that join a subset. They cannot stand in for a required call."""
        joins = self._is_subset and self._mode == "auto"
        return [name for name in helpers if joins and name not in self.names]

    def _reference(self, name: str, functions: Container[str], built_in: list[Item]) -> Item:
        """Return the object that names a tool in the API's `tool_choice`."""
        if name in functions:
            return self._adapter.choice(name)
        for tool in built_in:
            if tool.get("type") == name:
                return {key: tool[key] for key in _NAMING_KEYS if key in tool}
        raise ValueError(f"tool_choice names {name!r}, which is not one of the tools.")


def _parsed(given: ToolChoice) -> tuple[str, list[str]]:
    """Return the mode, and the names that it is limited to."""
    match given:
        case str():
            return (given, []) if given in _MODES else ("required", [given])
        case [*names]:
            return "auto", names
        case {"required": [*names]}:
            return "required", names
    raise ValueError(
        'tool_choice must be "auto", "none", "required", a tool\'s name, a list of names, '
        'or {"required": [names]}.'
    )
