"""`toolset(embed=...)`, with a model that knows a few synonyms."""

import asyncio
import math
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import toolcast
from tests.loop.support import WAIT, Loop, outputs
from tests.search.documents import api
from tests.support import generate_into
from toolcast.testing import ScriptedModel, Turn

MEANINGS = [("invoice", "bill"), ("customer", "client"), ("parcel", "shipment")]
SHOP = api(
    "GET /invoices list_invoices List invoices. Needs a token.",
    "DELETE /invoices/{id} delete_invoice Delete an invoice. Needs a token.",
    "GET /customers list_customers List customers. Needs a token.",
    "GET /status read_status Read the status. Needs a token.",
)
POST = api("GET /parcels list_parcels List parcels.", "GET /depots list_depots List depots.")


class Model:
    def __init__(self):
        self.texts = []

    def embed(self, texts):
        self.texts += texts
        return [[sum(word in text for word in words) for words in MEANINGS] for text in texts]


@pytest.fixture
def model():
    return Model()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return generate_into(tmp_path_factory.mktemp("shop"), SHOP)


@pytest.fixture(scope="module")
def post(tmp_path_factory):
    return generate_into(tmp_path_factory.mktemp("post"), POST)


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("client", "list_customers"),
        ("which bills are open", "list_invoices"),
        ("get rid of that bill", "delete_invoice"),
        ("status", "read_status"),
        ("read_status", "read_status"),
    ],
)
def test_meaning_and_words_both_count(shop, model, query, best):
    assert shop.toolset(embed=model.embed).search(query)[0] == best


def test_tools_are_embedded_once_and_only_when_needed(shop, model):
    tools = shop.toolset(embed=model.embed)
    assert (tools.search(" "), model.texts) == ([], [])
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda _: tools.search("client", 1), range(8)))
    assert found == [["list_customers"]] * 8
    assert len(model.texts) - model.texts.count("client") == 4


def test_a_sentence_that_many_tools_share_is_not_embedded(shop, model):
    shop.toolset(embed=model.embed).search("client")
    assert "list invoices: List invoices." in model.texts


def test_combining_embeds_nothing_again(shop, post, model):
    first, second = shop.toolset(embed=model.embed), post.toolset(embed=model.embed)
    assert toolcast.combine(first, second).search("shipment", 1) == ["list_parcels"]
    model.texts.clear()
    assert toolcast.combine(second, first).search("client", 1) == ["list_customers"]
    assert first.search("bill", 2) == ["list_invoices", "delete_invoice"]
    assert model.texts == ["client", "bill"]


def test_a_combined_toolset_without_embed_is_found_by_its_words(shop, post, model):
    both = toolcast.combine(shop.toolset(embed=model.embed), post.toolset())
    assert both.search("depots for a client", 2) == ["list_depots", "list_customers"]
    assert not any("parcel" in text for text in model.texts)


def test_combined_toolsets_may_use_different_models(shop, post, model):
    def wider(texts):
        return [[*vector, 0] for vector in Model().embed(texts)]

    both = toolcast.combine(shop.toolset(embed=model.embed), post.toolset(embed=wider))
    assert both.search("shipment", 1) + both.search("client", 1) == [
        "list_parcels",
        "list_customers",
    ]


def test_vectors_may_come_from_numpy(shop, model):
    numpy = pytest.importorskip("numpy")
    tools = shop.toolset(embed=lambda texts: numpy.array(model.embed(texts), dtype="float32"))
    assert tools.search("client", 1) == ["list_customers"]


def test_a_failure_falls_back_on_words_and_loses_no_work(generate, model, caplog):
    many = api(*(f"GET /{n} op_{n} Thing." for n in range(300)), "GET /c customers Customers.")
    outage = [ConnectionError("The service is down.")]

    def embed(texts):
        if outage and any("customers:" in text for text in texts):
            raise outage.pop()
        return model.embed(texts)

    tools = generate(many).toolset(embed=embed)
    assert tools.search("customers") == ["customers"]
    assert "The service is down." in caplog.text
    assert tools.search("client", 1) == ["customers"]
    assert len(model.texts) == 301 + 2


@pytest.mark.parametrize(
    ("embed", "cause"),
    [
        (lambda texts: None, "a list of numbers for each text"),
        (lambda texts: [0.5 for _ in texts], "a list of numbers for each text"),
        (lambda texts: [["0.5"] for _ in texts], "a list of numbers for each text"),
        (lambda texts: [[1.0]], "1 vectors for 4 texts"),
        (lambda texts: [[] for _ in texts], "the same length"),
        (lambda texts: [[1.0] * len(text) for text in texts], "the same length"),
        (lambda texts: [[math.nan] for _ in texts], "NaN"),
    ],
)
def test_malformed_vectors_are_reported_and_words_still_work(shop, caplog, embed, cause):
    assert shop.toolset(embed=embed).search("customers") == ["list_customers"]
    assert cause in caplog.text


def test_a_model_that_changes_its_length_is_reported(shop, caplog):
    vector = [1.0]
    tools = shop.toolset(embed=lambda texts: [vector for _ in texts])
    assert (tools.search("customers"), caplog.text) == (["list_customers"], "")
    vector.append(1.0)
    assert tools.search("customers") == ["list_customers"]
    assert "the same length" in caplog.text


@pytest.mark.parametrize("embed", ["a-model-name", asyncio.sleep])
def test_embed_must_be_a_sync_function(shop, embed):
    with pytest.raises(TypeError, match="embed must be a function"):
        shop.toolset(embed=embed)


def searching_for_a_client():
    return ScriptedModel(Turn(calls=[("search_tools", {"query": "client"})]), "Done.")


def test_embedding_does_not_stall_the_event_loop(shop, model):
    async def main():
        event_loop = asyncio.get_running_loop()

        def embed(texts):
            asyncio.run_coroutine_threadsafe(asyncio.sleep(0), event_loop).result(WAIT)
            return model.embed(texts)

        tools = shop.toolset(embed=embed)
        return await Loop("chat", "arun").start(searching_for_a_client(), tools, search="local")

    assert outputs(asyncio.run(main()))[0]["loaded"][0] == "list_customers"


@pytest.mark.parametrize("form", ["run", "arun"])
def test_an_embed_that_hangs_meets_the_call_timeout(shop, form):
    release = threading.Event()
    tools = shop.toolset(embed=lambda _: release.wait(WAIT))
    run = Loop("chat", form)(searching_for_a_client(), tools, search="local", call_timeout=0.05)
    release.set()
    assert outputs(run) == [{"error": "The call timed out after 0.05 seconds."}]


def test_carrying_on_a_run_does_not_search_again(shop, model):
    loop, tools = Loop("responses", "run"), shop.toolset(embed=model.embed)
    first = loop(searching_for_a_client(), tools, search="local")
    model.texts.clear()
    loop(ScriptedModel("Again."), tools, first.history, search="local")
    assert model.texts == []
