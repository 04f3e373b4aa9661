"""Freezes `run.recording` in the current format: `python -m tests.formats.runs`.

The files in `recorded_runs/` stand for what users keep beside their tests, so the script never
overwrites one.
"""

import toolcast
from tests.formats.states import DENIED, HERE, READ, SHOP, WRITE, Sample, approve
from toolcast.loop.recording import FORMAT
from toolcast.testing import ScriptedModel, Turn

RECORDED_RUNS = HERE / "recorded_runs"

SEARCHED = {"type": "web_search_call", "id": "ws_1", "status": "completed"}
PROGRAM = "get_ticket(ticketId=7)\nupdate_ticket(ticketId=7, assignee=None)\n'solved'"
DONE = Turn(text="Done.")

SAMPLES = {
    "responses": Sample(
        "format_1_openapi",
        [
            Turn(items=[SEARCHED], usage=toolcast.Usage(90, 20, cached_tokens=50)),
            Turn(text="One moment.", calls=[READ, DENIED, WRITE, ("get_ticket", '{"ticketId": ')]),
            DONE,
        ],
    ),
    "chat": Sample(
        "format_1_shaped",
        [Turn(calls=[("shop_create_order", {"item": "tea"})]), Turn(text="It", ending="cut_off")],
        {"api": "chat"},
        {"context": SHOP},
    ),
    "program": Sample("format_1_openapi", [Turn(calls=[("run_code", {"code": PROGRAM})]), DONE]),
}


def play(name, model):
    """Run a sample, and approve whatever pauses it. Return the run and the API's requests."""
    sample = SAMPLES[name]
    tools, sent = sample.toolset()
    tools = toolcast.code_mode(tools) if name == "program" else tools
    options = {"model": "m", "approve": approve, **sample.run_options}
    run = toolcast.run(model.client(), tools, input="Go.", **options)
    while run.outcome == "paused":
        resume = toolcast.Resume(run.state, {call.id: True for call in run.pending})
        run = toolcast.run(model.client(), tools, input=resume, **options)
    return run, sent


if __name__ == "__main__":
    RECORDED_RUNS.mkdir(exist_ok=True)
    for name, sample in SAMPLES.items():
        file = RECORDED_RUNS / f"format_{FORMAT}_{name}.json"
        if file.exists():
            print(f"{file.name} is already frozen, and stays as it is.")
        else:
            run, _ = play(name, ScriptedModel(*sample.turns))
            file.write_text(run.recording + "\n", encoding="utf-8")
