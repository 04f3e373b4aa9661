"""Which tools each request offers, and which of them the model may call."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from toolcast.dispatch.toolset import Toolset, combine, dispatcher_of
from toolcast.errors import ArgumentError, ToolError
from toolcast.json import jsontext
from toolcast.loop.choice import ChoiceRule, ToolChoice
from toolcast.providers.adapter import Adapter, Item
from toolcast.results.result import Call, Result, failed

Tools = Toolset | Sequence[Toolset | Mapping[str, Any]]
Search = Literal["local", "server"]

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
    """The tools of one run. A search or a forced call changes them from turn to turn."""

    def __init__(
        self,
        tools: Tools,
        adapter: Adapter,
        choice: ToolChoice,
        search: Search | None,
        final_tool: str | None,
    ) -> None:
        toolset, self._built_in = _split(tools)
        self.dispatcher = dispatcher_of(toolset)
        self._tools = self.dispatcher.tools
        self._adapter = adapter
        self._search = search
        self._final_tool = final_tool  # The `stop_at` option.
        self._choice = ChoiceRule(choice, adapter, self._tools, self._built_in)
        # A choice can only name a tool whose definition is in the request.
        named = [*self._choice.names, final_tool]
        self._always_loaded = [name for name in named if name and name in self._tools]
        self._found: list[str] = []
        if search == "server" and all(tool.get("type") != "tool_search" for tool in self._built_in):
            self._built_in.append({"type": "tool_search"})
        self._check()

    def request(self) -> Item:
        """Return the `tools` and `tool_choice` fields of the next request."""
        offered = [*map(self._adapter.definition, self._functions()), *self._built_in]
        return {"tools": offered, **self._choice.request()} if offered else {}

    def next_turn(self, *, force_final: bool) -> None:
        """End a forced choice. With `force_final`, the model must call the `stop_at` tool next."""
        self._choice.relax()
        if force_final and self._final_tool:
            self._choice.force(self._final_tool)

    def tool_choice(self) -> ToolChoice:
        """Return the `tool_choice` option for the rest of the run."""
        return self._choice.as_option()

    def save(self) -> dict[str, Any]:
        """Return what the run has added to the offer, as JSON for a paused run's state."""
        return {"always_loaded": self._always_loaded, "found": self._found}

    def restore(self, saved: Mapping[str, Any]) -> None:
        """Continue from what `save` returned, perhaps in an earlier release with fewer keys."""
        self._choice.relax()  # The first turn is over, even if the option is given again.
        self._always_loaded += [name for name in saved["always_loaded"] if name in self._tools]
        self._always_loaded = list(dict.fromkeys(self._always_loaded))
        self._found = [name for name in saved["found"] if name in self._tools]

    def intercept(self, call: Call) -> Result | None:
        """Answer a call that the choice forbids, or a search. Return None for any other call."""
        return self.refusal(call) or self.search(call)

    def refusal(self, call: Call) -> Result | None:
        """Enforce `tool_choice`, which some compatible servers ignore."""
        allowed = self._choice.allowed()
        if allowed is None or call.name in allowed:
            return None
        names = ", ".join(allowed) or "none"
        return failed(ToolError(f"That tool cannot be called now. Allowed: {names}."))

    def search(self, call: Call) -> Result | None:
        """If the call is a local search, load its matches and return its result."""
        if self._search != "local" or call.name != _SEARCH_TOOL["name"]:
            return None
        try:
            query = jsontext.parse(call.arguments)["query"]
        except (ValueError, KeyError, TypeError):
            query = None
        if not isinstance(query, str):
            return failed(ArgumentError('The arguments must be {"query": "some words"}.'))
        matches = self.dispatcher.search(query, _MATCHES_PER_SEARCH)
        earlier = [name for name in self._found if name not in matches]
        self._found = [*earlier, *matches][-_MAX_LOADED:]
        report = {"loaded": matches} if matches else {"loaded": [], "hint": "Try other words."}
        return Result(output=jsontext.dump(report), value=matches)

    def _functions(self) -> list[Item]:
        if self._search == "local":
            loaded = dict.fromkeys([*self._always_loaded, *self._found])
            return [_SEARCH_TOOL, *(self._tools[name].definition for name in loaded)]
        if self._search == "server":
            return [
                {**tool.definition, "defer_loading": name not in self._always_loaded}
                for name, tool in self._tools.items()
            ]
        return [tool.definition for tool in self._tools.values()]

    def _check(self) -> None:
        if (final := self._final_tool) is not None:
            if final not in self._tools:
                raise ValueError(f"stop_at names {final!r}, which is not one of the tools.")
            if not self._choice.ever_allows(final):
                raise ValueError(f"stop_at names {final!r}, which tool_choice does not allow.")
        if self._search not in (None, "local", "server"):
            raise ValueError('search must be "local", "server" or None.')
        if self._search == "local" and _SEARCH_TOOL["name"] in self._tools:
            raise ValueError('search="local" needs the name search_tools. Rename that tool.')
        if self._built_in and not self._adapter.has_built_in_tools:
            raise ValueError('Built-in tools and search="server" need api="responses".')
        limit = self._adapter.max_tools
        if limit and (count := len(self._functions())) > limit:
            raise ValueError(
                f"This API takes at most {limit} tools, and {count} were given. "
                'Pass search="local", or generate fewer with --include.'
            )


def _split(tools: Tools) -> tuple[Toolset, list[Item]]:
    """Return the toolsets combined into one, and the built-in tools."""
    toolsets, built_in = [], []
    for item in tools if isinstance(tools, Sequence) else [tools]:
        if isinstance(item, Toolset):
            toolsets.append(item)
        elif isinstance(item, Mapping) and item.get("type") != "function":
            built_in.append(dict(item))
        else:  # Probably a module or a plain definition, whose calls nothing could run.
            raise TypeError(
                "tools takes what a generated package's toolset() returns, and built-in tools "
                f'such as {{"type": "web_search"}}, not {repr(item)[:80]}.'
            )
    return toolsets[0] if len(toolsets) == 1 else combine(*toolsets), built_in
