"""Prints the median milliseconds of a two-turn run on a mock, in one of three loops."""

import importlib
import json
import statistics
import sys
import time
from pathlib import Path

import httpx2
from adding import add
from openai import AsyncOpenAI, OpenAI

WARM_UP, RUNS = 50, 500
CALL = {"type": "function_call", "call_id": "1", "name": "add", "arguments": '{"a": 1, "b": 2}'}
TEXT = {"type": "output_text", "text": "3", "annotations": []}
ANSWER = {"type": "message", "id": "2", "role": "assistant", "content": [TEXT]}


def model(request):
    item = ANSWER if b"function_call_output" in request.content else CALL
    reply = {"id": "r", "status": "completed", "output": [{**item, "status": "completed"}]}
    return httpx2.Response(200, json=reply)


def client(sdk_class, http_class):
    http_client = http_class(transport=httpx2.MockTransport(model))
    return sdk_class(api_key="none", base_url="http://127.0.0.1", http_client=http_client)


def by_hand(package):
    sdk = client(OpenAI, httpx2.Client)
    tools = json.loads((package / "responses.json").read_bytes())

    def run():
        items = [{"role": "user", "content": "1 + 2"}]
        while True:
            response = sdk.responses.create(model="m", input=items, tools=tools)
            calls = [item for item in response.output if item.type == "function_call"]
            if not calls:
                return response.output_text
            items += response.output
            for call in calls:
                output = json.dumps(add(**json.loads(call.arguments)))
                items.append(
                    {"type": "function_call_output", "call_id": call.call_id, "output": output}
                )

    return run


def with_toolcast(package):
    import toolcast

    sdk = client(OpenAI, httpx2.Client)
    tools = importlib.import_module(package.name).toolset()
    return lambda: toolcast.run(sdk, tools, model="m", input="1 + 2").text


def with_agents_sdk(_):
    from agents import Agent, OpenAIResponsesModel, Runner, function_tool

    sdk = client(AsyncOpenAI, httpx2.AsyncClient)
    agent = Agent(name="a", model=OpenAIResponsesModel("m", sdk), tools=[function_tool(add)])
    return lambda: Runner.run_sync(agent, "1 + 2").final_output


def main(loop, package):
    sys.path.insert(0, str(package.parent))
    run = {"by_hand": by_hand, "toolcast": with_toolcast, "agents": with_agents_sdk}[loop](package)
    times = []
    for _ in range(WARM_UP + RUNS):
        start = time.perf_counter()
        assert run() == "3"
        times.append(time.perf_counter() - start)
    print(statistics.median(times[WARM_UP:]) * 1000)


main(sys.argv[1], Path(sys.argv[2]))
