"""The state machine of one run. It does no I/O, so all four drivers share it.

A turn goes through `requesting`, `read`, `running_calls` and `advance`. A resumed run starts with
`jobs` already set, and so skips the first two.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from toolcast.dispatch.dispatcher import prepare_turn, result_items
from toolcast.dispatch.job import Job
from toolcast.dispatch.tracing import RunTrace
from toolcast.loop import recording
from toolcast.loop.history import History, response_id
from toolcast.loop.interface import (
    DEFAULT_MAX_TURNS,
    Run,
    RunError,
    RunOptions,
    RunOutcome,
    check_options,
    scheduler_for,
)
from toolcast.loop.pausing import (
    INHERITED_OPTIONS,
    Resume,
    SavedRun,
    read_state,
    restore_jobs,
    restore_reply,
    resumed_options,
    save_reply,
    write_state,
)
from toolcast.loop.run_tools import RunTools, Tools
from toolcast.providers import ADAPTERS
from toolcast.providers.adapter import WRONG_SHAPE, Item, ModelReply, Usage
from toolcast.providers.repairs import is_json_object
from toolcast.results.result import Result, log
from toolcast.search import discovery

Input = str | Sequence[Any] | Resume


class Conversation:
    """One run. Making it raises TypeError or ValueError for a wrong option or `Resume`."""

    def __init__(
        self,
        client: object,
        tools: Tools,
        model: str,
        input: Input,
        options: RunOptions,
        *,
        stream: bool,
    ) -> None:
        check_options(options)
        self.streams = stream
        self._server: object = getattr(client, "base_url", None)
        if isinstance(input, Resume):
            saved = read_state(input.state)
            self._set_up(tools, model, saved["history"], resumed_options(saved, options))
            self._restore(saved, input)
        else:
            self._set_up(tools, model, input, options)

    def _set_up(
        self, tools: Tools, model: str, items: str | Sequence[Any], options: RunOptions
    ) -> None:
        self._options: RunOptions = {"api": "responses", **options}
        self.adapter = adapter = ADAPTERS[self._options["api"]]
        given = self.sdk_keywords = dict(options.get("request") or {})
        self._request = {"model": model, **given, **adapter.defaults(given, stream=self.streams)}
        if self.streams:
            self._request["stream"] = True
        self._history = History(adapter, items, given)
        if options.get("history_budget") and self._history.is_kept_by_server():
            raise ValueError(
                "history_budget cannot shorten a history that the server keeps. Leave out "
                "previous_response_id and conversation, or use the API's context_management."
            )
        self._tools = RunTools(
            tools,
            adapter,
            self._history,
            choice=options.get("tool_choice", "auto"),
            search=options.get("search"),
            final_tool=options.get("stop_at"),
            context=options.get("context"),
            can_add_tools=adapter.has_built_in_tools and _is_openai(self._server),
        )
        self.scheduler = scheduler_for(options)
        self.run = Run(history=self._history.items)
        self._recording = recording.new_recording(self._options["api"], model, self.run.history)
        self.run._recorded = self._recording
        self.trace = RunTrace(self.run, self._options["api"], self._request, self._server)
        self.finished = False
        self._salt = ""  # A resumed run keeps it, for saved jobs that it passes on unchanged.
        self.jobs: list[Job] | None = None  # None until the turn's reply has been read.

    @contextmanager
    def requesting(self) -> Iterator[Item]:
        """Give the keywords of the next request. Any exception in the block becomes a RunError.

        One that the history can put right is dropped, and the driver then asks again.
        """
        if budget := self._options.get("history_budget"):
            self._history.shorten(budget, self._tools.store_output, keep=discovery.NAME)
        # As `tools=`, the SDK would walk each definition against its types: 5 ms for 100 tools.
        extra_body = {**(self._request.get("extra_body") or {}), **self._tools.request()}
        self.run.usage_by_turn.append(Usage())  # It stays zero if no reply arrives.
        span = self.trace.start_request()
        try:
            with span.as_current():
                yield {**self._request, **self._history.request(), "extra_body": extra_body}
        except Exception as error:
            if not self._history.answer_for_earlier_run(error):
                raise self.failure(error) from error
            self.run.usage_by_turn.pop()
            span.end(error)

    def read(self, body: Any) -> None:
        """Take the model's reply, and prepare its calls. Raises RunError if it is a failure."""
        try:
            reply = self._reply = self.adapter.read(body, self._tools.namespaces)
        except WRONG_SHAPE as error:
            raise self.failure(f"its reply has the wrong shape: {repr(body)[:200]}") from error
        self.run.usage_by_turn[-1] = reply.usage
        self.run.usage += reply.usage
        if reply.status == "completed" and self._ran_out_of_tokens(body, reply):
            reply.status = "cut_off"
        self.trace.end_request(body, reply)
        if reply.status == "failed":
            raise self.failure(reply.text)
        self._history.make_call_ids_unique(reply)
        log.debug("The turn is %s, with %d calls", reply.status, len(reply.calls))
        self._recording["turns"].append(recording.recorded_turn(reply))
        if self._may_have_run_out_of_tokens(body, reply):  # The model is asked again.
            reply = replace(reply, status="cut_off")
        self.jobs = prepare_turn(reply, self._tools.prepare)

    @contextmanager
    def running_calls(self, jobs: list[Job]) -> Iterator[list[Result]]:
        """Record the turn however the block ends. Afterwards the list holds the turn's results."""
        results: list[Result] = []
        self.run.text, self.run.response_id = self._reply.text, self._reply.response_id
        paused = False
        try:
            with self.trace.run_span.as_current():
                yield results
            paused = any(job.is_paused for job in jobs)
        finally:
            recording.record_results(self._recording["turns"][-1], jobs, is_paused=paused)
            if not paused:
                results += (job.result for job in jobs)
                items = result_items(self.adapter, self._reply, jobs)
                self._history.add(self._reply, items)
                self.run.response_id = response_id(self._reply, items, self._tools.not_added())
                self.run.calls += (job.call for job in jobs)
                self.run.results += results

    def advance(self, jobs: list[Job]) -> None:
        """Move on to the next turn, or end the run."""
        reply, run, stop_at = self._reply, self.run, self._options.get("stop_at")
        self.jobs = None
        answered_in_text = not (reply.calls or reply.server_continues)
        self._tools.next_turn(force_final=answered_in_text)
        final = [job.result for job in jobs if job.call.name == stop_at and job.result.ok]
        budget = self._options.get("token_budget")
        if any(job.is_paused for job in jobs):
            self._pause(jobs)
        elif final:
            run.value = final[0].value
            self._end("completed")
        elif reply.status != "completed":
            self._end(reply.status)
        elif reply.unanswered:
            log.warning("Only the application can answer: %s", ", ".join(reply.unanswered))
            self._end("needs_application")
        elif answered_in_text and stop_at is None:
            self._end("completed")
        elif budget is not None and run.usage.total_tokens >= budget:
            self._end("token_budget")
        elif len(run.usage_by_turn) >= self._options.get("max_turns", DEFAULT_MAX_TURNS):
            self._end("max_turns")

    def lose_turn(self, outcome: RunOutcome) -> None:
        """End the run without a reply. An earlier turn's text must not pass for the answer."""
        self.run.text = ""
        self._recording["turns"].append(recording.lost_turn(outcome))
        self._end(outcome)

    def _pause(self, jobs: list[Job]) -> None:
        """End the run as paused, and save everything that `Resume` needs in `run.state`."""
        salt = self._salt or os.urandom(16).hex()
        options = {key: value for key, value in self._options.items() if key in INHERITED_OPTIONS}
        saved: SavedRun = {
            "options": {**options, "tool_choice": self._tools.tool_choice()},
            "history": self._history.items,
            "server_state": self._history.server_state,
            "held_by_server": self._history.held_by_server,
            "usage_by_turn": [asdict(usage) for usage in self.run.usage_by_turn],
            "offer": self._tools.save(salt),
            "reply": save_reply(self._reply, jobs, salt),
            "salt": salt,
            "recording": self.run.recording,
        }
        self.run.state = write_state(saved)
        self.run.pending = [waiting.call for job in jobs for waiting in job.waiting()]
        self._end("paused")

    def _restore(self, saved: SavedRun, resume: Resume) -> None:
        """Continue from a saved state: prepare its calls again, and apply the decisions."""
        self._history.held_by_server = saved["held_by_server"]
        self._salt = saved["salt"]
        self._tools.restore(saved["offer"], self._salt)
        self.run.usage_by_turn = [Usage(**counts) for counts in saved["usage_by_turn"]]
        self.run.usage = sum(self.run.usage_by_turn, Usage())
        self._reply = restore_reply(saved["reply"], self.adapter)
        if "recording" in saved:
            earlier = recording.read_recording(saved["recording"])
            self._recording.update({"input": earlier["input"], "turns": earlier["turns"]})
        else:  # The earlier turns are in its input.
            self._recording["turns"].append(recording.recorded_turn(self._reply))
        self.jobs = restore_jobs(saved, self._reply, resume.decisions, self._tools.prepare)

    def failure(self, why: object) -> RunError:
        """End the run as failed, and return the error to raise."""
        self.lose_turn("failed")
        return RunError(f"The model's API failed: {str(why) or repr(why)}", self.run)

    def _end(self, outcome: RunOutcome) -> None:
        log.info("The run ended: %s", outcome)
        self.run.outcome = outcome
        self.finished = True

    def _ran_out_of_tokens(self, body: Item, reply: ModelReply) -> bool:
        """Detect a cut-off reply from llama.cpp, which reports every reply as completed."""
        used_them_all = reply.usage.output_tokens == self._request.get("max_output_tokens")
        return used_them_all and "incomplete_details" not in body

    def _may_have_run_out_of_tokens(self, body: Item, reply: ModelReply) -> bool:
        """With no known limit, the only sign from llama.cpp is a last call that breaks off."""
        is_known = "incomplete_details" in body or "max_output_tokens" in self._request
        if is_known or "output" not in body or len(reply.calls) < 2:
            return False
        arguments = reply.calls[-1][0].arguments
        return arguments.lstrip().startswith("{") and not is_json_object(arguments)


def _is_openai(server: object) -> bool:
    """Whether a client's base URL is OpenAI's own, for all or for one region."""
    return f".{getattr(server, 'host', '')}".endswith(".api.openai.com")
