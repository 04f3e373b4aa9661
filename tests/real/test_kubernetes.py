"""Kubernetes: OpenAPI 3.0 documents from the server itself, with definitions cut to a budget."""

import json
from uuid import uuid4

import httpx2
import pytest

from tests.real.calling import Caller
from tests.support import generate_into
from toolcast_gen.text.reporting import minified_size, tokens_in_bytes

BUDGET = 2000
CREATE = "create_apps_v1_namespaced_deployment"
PROBE = {"httpGet": {"path": "/health", "port": "web"}, "periodSeconds": 7}


def package_for(kubernetes, folder, group):
    document = kubernetes.get(f"/openapi/v3/{group}")
    return generate_into(folder, document, "--budget", BUDGET)


@pytest.fixture(scope="module")
def apps(kubernetes, tmp_path_factory):
    return package_for(kubernetes, tmp_path_factory.mktemp("apps"), "apis/apps/v1")


@pytest.fixture(scope="module")
def core(kubernetes, tmp_path_factory):
    return package_for(kubernetes, tmp_path_factory.mktemp("core"), "api/v1")


@pytest.fixture
def sent():
    return []


@pytest.fixture
def caller(kubernetes, sent):
    with httpx2.Client(verify=kubernetes.verify, event_hooks={"request": [sent.append]}) as client:
        headers = {"Authorization": kubernetes.authorization}
        options = {"base_url": kubernetes.url, "headers": headers, "http_client": client}
        yield lambda package: Caller(package, package.module.toolset(**options))


@pytest.fixture
def namespace(caller, core):
    name, call = uuid4().hex, caller(core)
    body = {"metadata": {"name": name}}
    call(
        "create_core_v1_namespace", **call.tools.encode("create_core_v1_namespace", {"body": body})
    )
    return name


def deployment(call, namespace):
    """Return the strict arguments that create a deployment."""
    container = {"name": "web", "image": "nginx", "livenessProbe": PROBE}
    template = {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}}
    spec = {"replicas": 1, "selector": {"matchLabels": {"app": "web"}}, "template": template}
    body = {"metadata": {"name": "web"}, "spec": spec}
    return call.tools.encode(CREATE, {"path": {"namespace": namespace}, "body": body})


def test_every_definition_fits(apps, core):
    definitions = [*apps.definitions.values(), *core.definitions.values()]
    assert len(definitions) > 300
    assert max(tokens_in_bytes(minified_size([one])) for one in definitions) <= BUDGET


def test_a_deployment_is_created_scaled_listed_and_deleted(
    kubernetes, caller, sent, apps, namespace
):
    call, path = caller(apps), f"/apis/apps/v1/namespaces/{namespace}/deployments"
    arguments = deployment(call, namespace)
    (container,) = arguments["spec"]["template"]["spec"]["containers"]
    assert (arguments["metadata"]["name"], arguments["spec"]["replicas"]) == ("web", 1)
    assert (container["name"], container["image"]) == ("web", "nginx")
    assert json.loads(container["more_fields"]) == {"livenessProbe": PROBE}

    call(CREATE, **arguments)
    (stored,) = kubernetes.get(f"{path}/web")["spec"]["template"]["spec"]["containers"]
    assert (stored["image"], stored["livenessProbe"]["periodSeconds"]) == ("nginx", 7)

    patch = json.dumps({"spec": {"replicas": 3}})
    call("patch_apps_v1_namespaced_deployment", namespace=namespace, name="web", body=patch)
    assert sent[-1].headers["content-type"] == "application/merge-patch+json"
    listed = call("list_apps_v1_namespaced_deployment", namespace=namespace)["items"]
    assert [(one["metadata"]["name"], one["spec"]["replicas"]) for one in listed] == [("web", 3)]

    call("delete_apps_v1_namespaced_deployment", namespace=namespace, name="web")
    assert kubernetes.get(path)["items"] == []


def test_a_misspelled_folded_field_is_not_sent(kubernetes, caller, apps, namespace):
    """The server would ignore the field, and create a deployment without the probe's period."""
    call = caller(apps)
    arguments = deployment(call, namespace)
    (container,) = arguments["spec"]["template"]["spec"]["containers"]
    container["more_fields"] = container["more_fields"].replace("periodSeconds", "period")

    assert "periodSeconds?: integer" in call.attempt(CREATE, **arguments).output
    assert kubernetes.get(f"/apis/apps/v1/namespaces/{namespace}/deployments")["items"] == []
