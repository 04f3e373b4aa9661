"""Which tools each request offers, and which of them the model may call."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from toolcast.dispatch.built_in import tool_searcher
from toolcast.dispatch.job import Job
from toolcast.dispatch.tool import Caller
from toolcast.dispatch.toolset import Toolset, combine, dispatcher_of
from toolcast.errors import ToolError
from toolcast.loop.choice import ChoiceRule, ToolChoice
from toolcast.loop.history import History
from toolcast.package.options import Context
from toolcast.providers.adapter import Adapter, Item
from toolcast.results.report import Report
from toolcast.results.result import Call
from toolcast.results.writer import has_result_id
from toolcast.search import tool as search_tool

Tools = Toolset | Sequence[Toolset | Mapping[str, Any]]
Search = Literal["local", "server"]

_MAX_LOADED = 40


class Offer:
    """The tools of one run. A search, a digest or a forced call changes them from turn to turn."""

    def __init__(
        self,
        tools: Tools,
        adapter: Adapter,
        history: History,
        choice: ToolChoice,
        search: Search | None,
        final_tool: str | None,
        context: Context | None,
    ) -> None:
        toolset, self._built_in = _split(tools)
        self._dispatcher = dispatcher_of(toolset)
        self._tools = self._dispatcher.tools
        self._caller = Caller(context)
        self._searcher = None
        if search == "local" and self._dispatcher.packages:
            self._searcher = tool_searcher(self._dispatcher.packages, self._answer_search)
        self._adapter = adapter
        self._history = history
        self._search = search
        self._final_tool = final_tool  # The `stop_at` option.
        self._choice = ChoiceRule(choice, adapter, self._tools, self._built_in)
        # A choice can only name a tool whose definition is in the request.
        named = [*self._choice.names, final_tool]
        self._always_loaded = [name for name in named if name and name in self._tools]
        if search == "server" and all(tool.get("type") != "tool_search" for tool in self._built_in):
            self._built_in.append({"type": "tool_search"})
        self._check()
        if self._has_room_for_reader():
            self._dispatcher = self._dispatcher.with_reader
        if self._searcher:
            self._dispatcher = self._dispatcher.with_tools(self._searcher)
        reader = self._reader = self._dispatcher.reader
        # Earlier digests are out of sight if the server holds the history.
        is_held = any(map(history.server_state.get, ("previous_response_id", "conversation")))
        self._may_hold_digest = is_held and any(
            package.store.holds_any(package.owner(self._caller))
            for package in (reader.packages if reader else ())
        )

    def request(self) -> Item:
        """Return the `tools` and `tool_choice` fields of the next request."""
        functions, reader_names = self._functions(), self._reader_names()
        if self._reader and reader_names:
            functions.append(self._reader.definition)
        # Before it sends a request, the SDK scans every list in it for large media, but no tuple.
        offered = (*map(self._adapter.definition, functions), *self._built_in)
        return {"tools": offered, **self._choice.request(reader_names)} if offered else {}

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
        return {"always_loaded": self._always_loaded}

    def restore(self, saved: Mapping[str, Any]) -> None:
        """Continue from what `save` returned, perhaps in an earlier release with fewer keys."""
        self._choice.relax()  # The first turn is over, even if the option is given again.
        self._always_loaded += [name for name in saved["always_loaded"] if name in self._tools]
        self._always_loaded = list(dict.fromkeys(self._always_loaded))

    def prepare(self, call: Call) -> Job:
        """Return the job for a call. One that the choice forbids is refused."""
        allowed = self._choice.allowed(self._reader_names())
        if allowed is not None and call.name not in allowed:  # Some servers ignore tool_choice.
            why = f"That tool cannot be called now. Allowed: {', '.join(allowed) or 'none'}."
            return Job.refused(call, ToolError(why))
        return self._dispatcher.prepare(call, self._caller)

    def _answer_search(self, query: str) -> Report:
        assert self._searcher is not None
        index, max_output = self._dispatcher.index, self._searcher.max_output
        return search_tool.answer(index, query, max_output=max_output)

    def _found(self) -> list[str]:
        """Return the tools that the latest searches loaded, in this run or in an earlier one."""
        found: list[str] = []
        for output in self._history.outputs_of(search_tool.NAME):
            loaded = [name for name in search_tool.loaded_by(output) if name in self._tools]
            found = [*(name for name in found if name not in loaded), *loaded]
        return found[-_MAX_LOADED:]

    def _reader_names(self) -> list[str]:
        """Return the name of `read_result` if the next request offers it."""
        if not self._reader:
            return []
        outputs = (item.get(self._adapter.output_key) for item in self._history.items)
        is_always = self._reader.spec.name in self._tools
        is_offered = is_always or self._may_hold_digest or any(map(has_result_id, outputs))
        return [self._reader.spec.name] if is_offered else []

    def _has_room_for_reader(self) -> bool:
        limit = self._adapter.max_tools
        return not limit or len(self._functions()) < limit

    def _functions(self) -> list[Item]:
        """Return the definitions of the toolsets' own tools, and of search."""
        reader = self._dispatcher.reader
        tools = {name: tool for name, tool in self._tools.items() if tool is not reader}
        if self._searcher:
            loaded = dict.fromkeys([*self._always_loaded, *self._found()])
            return [
                self._searcher.definition,
                *(tools[name].definition for name in loaded if name in tools),
            ]
        if self._search == "server":
            return [
                {**tool.definition, "defer_loading": name not in self._always_loaded}
                for name, tool in tools.items()
            ]
        return [tool.definition for tool in tools.values()]

    def _check(self) -> None:
        if (final := self._final_tool) is not None:
            if final not in self._tools:
                raise ValueError(f"stop_at names {final!r}, which is not one of the tools.")
            if not self._choice.ever_allows(final):
                raise ValueError(f"stop_at names {final!r}, which tool_choice does not allow.")
        if self._search not in (None, "local", "server"):
            raise ValueError('search must be "local", "server" or None.')
        if self._search == "local" and search_tool.NAME in self._tools:
            raise ValueError('search="local" needs the name search_tools. Rename that tool.')
        if self._built_in and not self._adapter.has_built_in_tools:
            raise ValueError('Built-in tools and search="server" need api="responses".')
        limit = self._adapter.max_tools
        count = len(self._functions()) + bool(self._dispatcher.reader)
        if limit and count > limit:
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
