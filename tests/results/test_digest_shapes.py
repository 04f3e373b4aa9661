"""Digests of the shapes that APIs give their records: wrappers, envelopes and mixed lists."""

import pytest

from tests.results.support import fetch, serving

FILLER = {f"detail_{n}": f"https://a.example/{'x' * 80}" for n in range(13)}


@pytest.fixture
def digest(api):
    def of(item, count=400, limit=3000, key="items"):
        """Return the items that are shown of a page, and the note."""
        shown = fetch(serving(api, {key: [item(n) for n in range(count)]}, max_output=limit))
        return shown["body"][key], shown["note"]

    return of


def machine(n):
    return {
        "DiskId": f"d-{n}",
        "PrivateHostName": f"host-{n}",
        "MachineId": f"m-{n}",
        "State": {"Code": 16, "Name": "running"},
        **FILLER,
    }


def test_an_identifier_may_be_named_after_its_list(digest):
    items, _ = digest(machine, 100, 2500, key="Machines")
    assert items == [{"MachineId": f"m-{n}"} for n in range(100)]


def test_a_reference_identifies_an_item_sooner_than_the_name_of_something_else(digest):
    items, _ = digest(lambda n: {"buyer_name": f"B{n}", "order_id": n, **FILLER}, 100, 2000)
    assert items == [{"order_id": n} for n in range(100)]


def test_a_link_to_itself_identifies_an_item_with_no_identifier(digest):
    def order(n):
        return {"total": n, "links": {"self": {"href": f"https://a.example/{n}"}}, **FILLER}

    assert digest(order)[0][3] == {"total": 3, "links": order(3)["links"]}


def test_each_kind_of_record_in_a_list_keeps_its_identifier(digest):
    keys = ["id", "sha", "login"]
    items, _ = digest(lambda n: {keys[n % 3]: f"v{n}", **FILLER}, 90, 1700)
    assert items == [{keys[n % 3]: f"v{n}"} for n in range(90)]


@pytest.mark.parametrize(
    "label",
    [
        {"state": {"name": "running"}},
        {"title": {"rendered": "A title"}},
        {"names": ["web"]},
        {"name": {"S": "web"}},
        {"display_name": "Web"},
        {"status": {"parts": [{"ready": False}]}},
        {"source": {"id": 1, "title": "A title", "status": "draft"}},
    ],
)
def test_a_label_stays_however_it_is_wrapped(digest, label):
    others = dict(list(FILLER.items())[:8])
    items, _ = digest(lambda n: {"id": f"{n:020}", **others, **label})
    assert items[3] == {"id": f"{3:020}", **label}


def test_typed_properties_are_fields_and_not_a_map(digest):
    def page(n):
        typed = {key: {"id": key, "type": "link", "link": FILLER} for key in "abcde"}
        name = {"id": "n", "type": "title", "title": [{"text": f"Page {n}", **FILLER}]}
        return {"id": n, "properties": {**typed, "Name": name}}

    expected = {"id": 3, "properties": {"Name": {"title": [{"text": "Page 3"}]}}}
    assert digest(page)[0][3] == expected


def test_the_items_of_a_group_keep_their_identifiers_and_states(digest):
    items, _ = digest(lambda n: {"BatchId": f"b-{n}", "Machines": [machine(n)]})
    [shown] = items[3]["Machines"]
    assert (shown["MachineId"], shown["State"]["Name"]) == ("m-3", "running")


def test_a_payment_is_told_by_its_amount_and_currency(digest):
    def payment(n):
        return {"id": f"p{n}", "payer_email": f"{n}@a.example", "amount": n, "currency": "eur"}

    assert digest(payment)[0][3] == {"id": "p3", "amount": 3, "currency": "eur"}


def test_a_long_second_identifier_does_not_displace_the_name(digest):
    items, _ = digest(lambda n: {"id": n, "urn": f"urn:{n:040}", "name": f"Name {n}"}, 40)
    assert items[3] == {"id": 3, "name": "Name 3"}


def test_the_name_of_a_pair_is_shown_only_with_its_value(digest):
    def mail(n):
        headers = [{"name": "From", "value": f"user{n}", **FILLER}, {"name": "To", "value": "me"}]
        return {"id": n, "subject": "Hello", "headers": headers}

    assert digest(mail, 30, 2600)[0][3] == {"id": 3, "subject": "Hello"}
    assert digest(mail, 30, 4000)[0][3]["headers"][0] == {"name": "From", "value": "user3"}


def test_the_note_claims_nothing_of_the_values_of_items_that_were_left_out(digest):
    _, note = digest(lambda n: {"id": n, "region": "eu" if n < 4000 else "us"}, 5000)
    assert '(of the items shown): region="eu"' in note


@pytest.mark.parametrize("limit", [250, 400, 700])
def test_the_note_does_not_hide_that_several_lists_were_cut(api, limit):
    body = {key: [{"id": n} for n in range(500)] for key in ("first", "second", "third")}
    shown = fetch(serving(api, body, max_output=limit))
    missing = 1500 - sum(map(len, shown["body"].values()))
    note = shown["note"]
    assert f"{missing} more items left out." in note or "cut too" in note or "third" in note
