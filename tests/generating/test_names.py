"""How tools get their names."""

from tests.support import document


def names(package):
    return {tool["source"]: tool["name"] for tool in package.read("manifest.json")["tools"]}


def with_ids(*ids):
    return document({f"/p{n}": {"get": {"operationId": name}} for n, name in enumerate(ids)})


def test_names_are_readable(generate):
    expected = {
        "issues/update": "issues_update",
        "getPetById": "get_pet_by_id",
        "listURLs": "list_urls",
        "HTTPServer.readV2": "http_server_read_v2",
        "créer-un café": "creer_un_cafe",
        "取得": "get_p5",
    }
    found = names(generate(with_ids(*expected)))
    assert [found[f"GET /p{n}"] for n in range(len(expected))] == list(expected.values())


def test_without_an_id_the_route_names_the_tool(generate):
    package = generate(document({"/pets/{petId}/tags": {"delete": {}}}))
    assert list(package.definitions) == ["delete_pets_by_pet_id_tags"]


def test_all_tools_that_share_a_name_get_a_suffix_and_a_warning(generate):
    package = generate(with_ids("getPet", "get_pet", "other"))
    assert list(package.definitions) == ["get_pet_get_p0", "get_pet_get_p1", "other"]
    assert package.printed.count("Several tools want the name get_pet") == 2


def test_routes_that_give_the_same_name_get_different_tools(generate):
    assert len(generate(document({"/a-b": {"get": {}}, "/a_b": {"get": {}}})).definitions) == 2


def test_a_filter_does_not_change_a_name(generate):
    package = generate(with_ids("getPet", "get_pet"), "--include", "path:/p0")
    assert list(package.definitions) == ["get_pet_get_p0"]


def test_a_long_name_is_cut_and_ends_in_a_hash_of_its_origin(generate):
    first, second = generate(with_ids("a" * 70 + "x", "a" * 70 + "y")).definitions
    assert (len(first), first[:56]) == (64, second[:56])
    assert names(generate(with_ids("a" * 70 + "x")))["GET /p0"] in (first, second)
