"""Which tools each request offers, and which of them the model may call."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from toolcast import jsontext
from toolcast.apis.adapter import Adapter, Item
from toolcast.errors import ArgumentError, ToolError
from toolcast.results import Call, Result, failed
from toolcast.toolset import Toolset, combine, tools_of

Tools = Toolset | Sequence[Toolset | Mapping[str, Any]]
Search = Literal["local", "server"]

_MODES = ("auto", "none", "required")
_MATCHES_PER_SEARCH = 5
_MAX_LOADED = 40
_SEARCH_TOOL = {
    "type": "function",
    "name": "search_tools",
    "description": (
        "Find tools for a task. Many more tools exist than you can see, so search before you "
        "give up. The matches can be called from your next turn on."
    ),
    "parameters": {
        "type": "object",
        "properties": {"query": {"type": "string", "description": "What the tool should do."}},
        "required": ["query"],
        "additionalProperties": False,
    },
    "strict": True,
}


class Offer:
    def __init__(
        self, tools: Tools, adapter: Adapter, choice: str | Sequence[str], search: Search | None
    ) -> None:
        given = [tools] if isinstance(tools, Toolset) else list(tools)
        toolsets = [item for item in given if isinstance(item, Toolset)]
        self.toolset = toolsets[0] if len(toolsets) == 1 else combine(*toolsets)
        self._built_in = [dict(item) for item in given if not isinstance(item, Toolset)]
        self._adapter = adapter
        self._choice = choice
        self._search = search
        self._named = [choice] if isinstance(choice, str) else list(choice)
        if choice in _MODES:
            self._named = []
        self._loaded: dict[str, None] = {}  # A set that remembers its order.
        self._check()

    def request(self) -> Item:
        tools = tools_of(self.toolset)
        names = {**dict.fromkeys(self._named), **self._loaded} if self._search == "local" else tools
        functions = [tools[name].definition for name in names]
        built_in = self._built_in
        if self._search == "local":
            functions = [_SEARCH_TOOL, *functions]
        elif self._search == "server":
            functions = [f | {"defer_loading": f["name"] not in self._named} for f in functions]
            if not any(tool.get("type") == "tool_search" for tool in built_in):
                built_in = [*built_in, {"type": "tool_search"}]
        offered = [*map(self._adapter.definition, functions), *built_in]
        if self._adapter.max_tools and len(offered) > self._adapter.max_tools:
            raise ValueError(
                f"This API takes at most {self._adapter.max_tools} tools, and {len(offered)} were "
                'given. Pass search="local", or generate fewer with --include.'
            )
        if not offered:
            return {}
        return {"tools": offered} | (
            {} if self._choice == "auto" else {"tool_choice": self._wire()}
        )

    def relax(self) -> None:
        """A forced choice binds one turn only. Otherwise the model could never answer."""
        if isinstance(self._choice, str) and self._choice != "none":
            self._choice = "auto"

    def settle(self, call: Call) -> Result | None:
        """Answer a call that no tool will run: a forbidden one, or a search."""
        if self._choice not in ("auto", "required") and call.name not in self._named:
            # Some compatible servers ignore tool_choice.
            allowed = ", ".join(self._named) or "none"
            return failed(ToolError(f"That tool cannot be called now. Allowed: {allowed}."))
        return self.search(call)

    def search(self, call: Call) -> Result | None:
        if self._search != "local" or call.name != _SEARCH_TOOL["name"]:
            return None
        try:
            matches = self.toolset.search(
                jsontext.parse(call.arguments)["query"], _MATCHES_PER_SEARCH
            )
        except (ValueError, KeyError, TypeError):
            return failed(ArgumentError('The arguments must be {"query": "some words"}.'))
        names = [*(name for name in self._loaded if name not in matches), *matches]
        self._loaded = dict.fromkeys(names[-_MAX_LOADED:])
        report = {"loaded": matches} if matches else {"loaded": [], "hint": "Try other words."}
        return Result(output=jsontext.dump(report), value=matches)

    def _wire(self) -> str | Item:
        if not isinstance(self._choice, str):
            return self._adapter.subset(self._named)
        return self._choice if self._choice in _MODES else self._adapter.choice(self._choice)

    def _check(self) -> None:
        names = tools_of(self.toolset)
        if unknown := [name for name in self._named if name not in names]:
            raise ValueError(f"tool_choice names {unknown[0]!r}, which is not one of the tools.")
        if not self._choice:
            raise ValueError('tool_choice is empty. To allow no tool, pass "none".')
        if self._search not in (None, "local", "server"):
            raise ValueError('search must be "local", "server" or None.')
        if self._search == "local" and _SEARCH_TOOL["name"] in names:
            raise ValueError('search="local" needs the name search_tools. Rename that tool.')
        if not self._adapter.has_built_in_tools and (self._built_in or self._search == "server"):
            raise ValueError('Built-in tools and search="server" need api="responses".')
