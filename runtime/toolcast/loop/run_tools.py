"""Which tools the requests of a run carry, and which of them the model may call.

A change to a request's `tools` loses the prompt cache and, on newer models, the earlier reasoning.
So `tools` stays the same for a whole run. The one exception is a local search on a server that
has no other way to add what it found.
"""

from collections.abc import Container, Mapping, Sequence
from copy import deepcopy
from typing import Any, Literal

from toolcast.caching import cached_property
from toolcast.dispatch.dispatcher import tool_searcher
from toolcast.dispatch.job import Job
from toolcast.dispatch.saving import salted_hash
from toolcast.dispatch.tool import Caller
from toolcast.dispatch.toolset import Toolset, combine, dispatcher_of
from toolcast.errors import ToolError
from toolcast.loop.history import History
from toolcast.objects import user_identity
from toolcast.package.options import Context
from toolcast.providers.adapter import Adapter, Item
from toolcast.results.result import Call
from toolcast.results.write_back import EarlierOutputs, Omissions
from toolcast.results.writer import Report
from toolcast.search import discovery
from toolcast.search.discovery import Namespace, namespaces_of

Tools = Toolset | Sequence[Toolset | Mapping[str, Any]]
Search = Literal["local", "server"]
ToolChoice = str | Sequence[str] | Mapping[Literal["required"], Sequence[str]]

_MAX_LOADED = 40
_MODES = ("auto", "none", "required")
_NAMING_KEYS = ("type", "name", "server_label")


class RunTools:
    """The tools of one run. Making it raises TypeError or ValueError for a wrong option.

    `final_tool` is the `stop_at` option. `can_add_tools` says that the server takes an
    `additional_tools` item.
    """

    def __init__(
        self,
        tools: Tools,
        adapter: Adapter,
        history: History,
        *,
        choice: ToolChoice,
        search: Search | None,
        final_tool: str | None,
        context: Context | None,
        can_add_tools: bool,
    ) -> None:
        toolset, self._built_in = _split(tools)
        self._adapter = adapter
        self._history = history
        self._search = search
        self._final_tool = final_tool
        self._can_add_tools = can_add_tools
        given = history.outputs()
        self._caller = Caller(context, earlier_outputs=EarlierOutputs(lambda: given))
        self._jobs: list[Job] = []
        self._saved_omissions: list[dict[str, Any]] = []  # From before the run last paused.
        dispatcher = dispatcher_of(toolset)
        self._own = {
            name: tool for name, tool in dispatcher.tools.items() if tool is not dispatcher.reader
        }
        self._choice = ChoiceRule(choice, adapter, dispatcher.tools, self._built_in)
        # A choice can only name a tool whose definition is in the request.
        # No search finds those of code mode.
        unlisted = (name for name, tool in self._own.items() if search and tool.is_built_in)
        named = dict.fromkeys([*self._choice.names, final_tool, *unlisted])
        self._always_loaded = [name for name in named if name and name in self._own]
        self._check(dispatcher.tools)

        self._searcher = None
        if search == "local" and dispatcher.packages:
            self._searcher = tool_searcher(dispatcher.packages, self._answer_search)
        count = len(self._always_loaded) + 1 if self._searcher else len(self._own)
        limit = adapter.max_tools
        if not limit or count < limit:
            dispatcher = dispatcher.with_reader
        if limit and count + bool(dispatcher.reader) > limit:
            raise ValueError(
                f"This API takes at most {limit} tools, and {count + bool(dispatcher.reader)} were "
                'given. Use search="local" or --search local, or generate fewer with --include.'
            )
        self._dispatcher = dispatcher.with_tools(self._searcher) if self._searcher else dispatcher
        self._reader = dispatcher.reader

    def request(self) -> Item:
        """Return the next request's `tools` and `tool_choice`. Found tools may join the history."""
        if self._can_add_tools and (found := self.not_added()):
            self._history.add_tools([deepcopy(self._own[name].definition) for name in found])
        functions = self._visible() + ([self._reader.definition] if self._reader else [])
        # Before it sends a request, the SDK scans every list in it for large media, but no tuple.
        offered = (*map(self._adapter.definition, functions), *self._other_tools())
        return {"tools": offered, **self._choice.request(self._helpers())} if offered else {}

    def not_added(self) -> list[str]:
        """Return the tools that a local search found, and that no item of the history holds."""
        if not self._searcher:
            return []
        known = {*self._always_loaded, *self._history.added_tools()}
        return [name for name in self._found() if name not in known]

    @cached_property
    def namespaces(self) -> dict[str, Namespace]:
        """The groups in which OpenAI's search finds the tools, by name."""
        if self._search != "server":
            return {}
        taken = {*self._own, *(tool.get("name", "") for tool in self._built_in)}
        groups = namespaces_of((tool.spec for tool in self._own.values()), taken)
        return {group.name: group for group in groups}

    def prepare(self, call: Call) -> Job:
        """Return the job for a call. One that the choice forbids is refused."""
        allowed = self._choice.allowed(self._helpers())
        if allowed is not None and call.name not in allowed:  # Some servers ignore tool_choice.
            why = f"That tool cannot be called now. Allowed: {', '.join(allowed) or 'none'}."
            return Job.refused(call, ToolError(why))
        self._jobs.append(job := self._dispatcher.prepare(call, self._caller))
        return job

    def store_output(self, call: Call, output: str) -> str | None:
        """Keep an output for `read_result`, and return its id. None if it cannot be kept."""
        return self._dispatcher.store_output(call.name, output, self._caller)

    def next_turn(self, *, force_final: bool) -> None:
        """End a forced choice. With `force_final`, the model must call the `stop_at` tool next."""
        self._choice.relax()
        if force_final and self._final_tool:
            self._choice.force(self._final_tool)

    def tool_choice(self) -> ToolChoice:
        """Return the `tool_choice` option for the rest of the run."""
        return self._choice.as_option()

    def save(self, salt: str) -> dict[str, Any]:
        """Return what a paused run must keep of its tools, as JSON."""
        reports = (job.result._report for top in self._jobs for job in (top, *top.inner_jobs))
        found = (report.omissions for report in reports if report)
        omissions = [omitted.to_json() for omitted in found if omitted and omitted.size]
        return {
            "always_loaded": self._always_loaded,
            "users": sorted(self._user_hashes(salt)),
            "omissions": self._saved_omissions + omissions,
            **({"found": self._history.found_tools} if self._history.found_tools else {}),
        }

    def restore(self, saved: Mapping[str, Any], salt: str) -> None:
        """Continue from what `save` returned, perhaps in an earlier release with fewer keys."""
        if saved.get("users") and not self._user_hashes(salt).issuperset(saved["users"]):
            raise ValueError(
                "The run was paused for another user. Resume it with a context for which the "
                "toolset's `user` option returns the same value."
            )
        # Another process does not know what the history cut or masked.
        self._saved_omissions = saved.get("omissions", [])
        for omitted in self._saved_omissions if self._dispatcher.packages else ():
            store = self._dispatcher.packages[0].store_of(self._caller)
            store.remember(Omissions.from_json(omitted))
        self._history.found_tools = saved.get("found", [])
        self._choice.relax()  # The first turn is over, even if the option is given again.
        names = dict.fromkeys([*saved["always_loaded"], *self._always_loaded])
        self._always_loaded = [name for name in names if name in self._own]

    def _user_hashes(self, salt: str) -> set[str]:
        """Return a hash of the user that each toolset sees. A saved run holds no user's name."""
        users = (package.user(self._caller) for package in self._dispatcher.packages)
        return {salted_hash(salt, user_identity(user)) for user in users if user is not None}

    def _helpers(self) -> list[str]:
        """Return `read_result` if it should join a subset: once there may be a result to read."""
        if self._reader and self._choice.names and self._history.may_have_result_ids():
            return [self._reader.spec.name]
        return []

    def _visible(self) -> list[Item]:
        """Return the definitions that the model sees without loading them."""
        if self._search is None:
            return [tool.definition for tool in self._own.values()]
        found = self._found() if self._searcher and not self._can_add_tools else []
        loaded = [self._own[name] for name in dict.fromkeys([*self._always_loaded, *found])]
        return [tool.definition for tool in (self._searcher, *loaded) if tool]

    def _other_tools(self) -> list[Item]:
        """Return the built-in tools, with the namespaces and the search of `search="server"`."""
        if self._search != "server":
            return self._built_in
        tools = [*filter(_defers, map(self._deferred, self.namespaces.values())), *self._built_in]
        if not any(map(_defers, tools)):  # OpenAI refuses a search with nothing to find.
            return [tool for tool in tools if not _is_hosted_search(tool)]
        has_search = any(tool.get("type") == "tool_search" for tool in tools)
        return tools if has_search else [*tools, {"type": "tool_search"}]

    def _deferred(self, group: Namespace) -> Item:
        members = tuple(
            {**self._own[name].definition, "defer_loading": True}
            for name in group.members
            if name not in self._always_loaded
        )
        fields = {"name": group.name, "description": group.description, "tools": members}
        return {"type": "namespace", **fields}

    def _answer_search(self, query: str) -> Report:
        assert self._searcher is not None
        index, max_output = self._dispatcher.index, self._searcher.max_output
        return discovery.answer(index, query, max_output=max_output)

    def _found(self) -> list[str]:
        """Return the tools that the latest searches loaded, in this run or in an earlier one."""
        found = [name for name in self._history.found_tools if name in self._own]
        for output in self._history.outputs_of(discovery.NAME):
            loaded = [name for name in discovery.loaded_by(output) if name in self._own]
            found = [*(name for name in found if name not in loaded), *loaded]
        return found if self._can_add_tools else found[-_MAX_LOADED:]

    def _check(self, names: Container[str]) -> None:
        if (final := self._final_tool) is not None:
            if final not in names:
                raise ValueError(f"stop_at names {final!r}, which is not one of the tools.")
            if not self._choice.ever_allows(final):
                raise ValueError(f"stop_at names {final!r}, which tool_choice does not allow.")
        if self._search not in (None, "local", "server"):
            raise ValueError('search must be "local", "server" or None.')
        if self._search == "local" and discovery.NAME in names:
            raise ValueError("Local search needs the name search_tools. Rename that tool.")
        if (self._built_in or self._search == "server") and not self._adapter.has_built_in_tools:
            raise ValueError('Built-in tools and search="server" need api="responses".')
        for tool in self._built_in:
            # The API uses a function's own name as its namespace, so the calls would look alike.
            if tool.get("type") == "namespace" and tool.get("name", "") in names:
                raise ValueError(f"A namespace and a tool are both named {tool['name']!r}.")


def _defers(tool: Item) -> bool:
    return any(part.get("defer_loading") for part in (tool, *tool.get("tools", ())))


def _is_hosted_search(tool: Item) -> bool:
    return tool.get("type") == "tool_search" and tool.get("execution") != "client"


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


class ChoiceRule:
    """The `tool_choice` option, for either API. Raises ValueError for an invalid choice."""

    def __init__(
        self, given: ToolChoice, adapter: Adapter, functions: Container[str], built_in: list[Item]
    ) -> None:
        self._adapter = adapter
        self._mode, self.names = _parsed(given)
        self._forced: str | None = None
        self._is_subset = not isinstance(given, str)
        if self._is_subset and not self.names:
            raise ValueError('tool_choice is empty. To allow no tool, pass "none".')
        self._references = [
            reference
            for name in self.names
            for reference in self._references_to(name, functions, built_in)
        ]

    def request(self, helpers: Sequence[str]) -> Item:
        """Return the choice as fields of a request.

        `helpers` names toolcast's own tools, such as `read_result`, which are allowed beside a
        subset.
        """
        if self._forced:
            return {"tool_choice": self._adapter.choice(self._forced)}
        if self._is_subset or (self.names and len(self._references) > 1):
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

    def _references_to(self, name: str, functions: Container[str], tools: list[Item]) -> list[Item]:
        """Return the objects that name a tool. A type names every built-in tool that has it."""
        if name in functions:
            return [self._adapter.choice(name)]
        if not (of_type := [tool for tool in tools if tool.get("type") == name]):
            raise ValueError(f"tool_choice names {name!r}, which is not one of the tools.")
        return [{key: tool[key] for key in _NAMING_KEYS if key in tool} for tool in of_type]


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
