"""Ten whole tasks, each with its data, a check and one solution in code mode.

A task's data lives in a space of its own: an organization, a namespace or a tag. The requests,
programs and paths below write that space's name as SPACE.
"""

import base64
import re
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, field
from uuid import uuid4

import httpx2

import toolcast
from tests.real.servers import Server
from tests.support import generate_into

DOCUMENTS = {
    "gitea": ["/swagger.v1.json"],
    "kubernetes": ["/openapi/v3/apis/apps/v1", "/openapi/v3/api/v1"],
    "prefect": ["/api/openapi.json"],
}
BASE_PATHS = {"gitea": "/api/v1", "kubernetes": "", "prefect": "/api"}


def packages_of(api, server, folder, *flags):
    """Generate every tool of the documents that a server itself serves."""
    return [generate_into(folder, server.get(path), *flags) for path in DOCUMENTS[api]]


@dataclass
class Space:
    """The part of a server that one attempt at a task has to itself."""

    api: str
    server: Server
    name: str = field(default_factory=lambda: f"acme-{uuid4().hex[:5]}")

    def fill(self, text):
        return text.replace("SPACE", self.name)

    def get(self, path):
        return self.server.get(BASE_PATHS[self.api] + self.fill(path))

    def post(self, path, /, **body):
        return self.server.request("POST", BASE_PATHS[self.api] + self.fill(path), json=body).json()

    @contextmanager
    def tools(self, packages):
        options = {"base_url": self.server.url + BASE_PATHS[self.api]}
        if self.api == "gitea":
            options["credentials"] = {"AuthorizationHeaderToken": self.server.authorization}
        else:
            options["headers"] = {"Authorization": self.server.authorization}
        with httpx2.Client(verify=self.server.verify, timeout=60) as client:
            toolsets = (each.module.toolset(http_client=client, **options) for each in packages)
            yield toolcast.combine(*toolsets)


@dataclass(frozen=True, kw_only=True)
class Task:
    api: str
    request: str
    set_up: Callable[[Space], None]
    check: Callable[[Space, str], None]
    """Raises AssertionError unless the server's state and the final answer are right."""
    queries: list[str]
    program: str


TASKS: dict[str, Task] = {}
SHOP = "/repos/SPACE/shop"


def numbers_in(answer):
    return {int(number.replace(",", "")) for number in re.findall(r"\d+(?:,\d{3})*", answer)}


def create_shop(space, *labels, **options):
    """Create an organization with one repository, and return the ids of its labels by name."""
    space.post("/orgs", username=space.name)
    space.post("/orgs/SPACE/repos", name="shop", **options)
    return {name: space.post(f"{SHOP}/labels", name=name, color="#888888")["id"] for name in labels}


# One edit, for which names must first become ids.


def set_up_triage(space):
    labels = create_shop(space, "bug", "checkout", "urgent")
    for title in ("Spring release", "Summer release"):
        space.post(f"{SHOP}/milestones", title=title)
    for title in ("Coupon field is too narrow", "Card is charged twice", "Add gift cards"):
        space.post(f"{SHOP}/issues", title=title, body="As reported.", labels=[labels["checkout"]])


def check_triage(space, answer):
    found = {
        issue["number"]: (
            (issue["milestone"] or {}).get("title"),
            sorted(label["name"] for label in issue["labels"]),
            issue["body"],
        )
        for issue in space.get(f"{SHOP}/issues")
    }
    untouched = (None, ["checkout"], "As reported.")
    edited = ("Summer release", ["checkout", "urgent"], "As reported.")
    assert found == {1: untouched, 2: edited, 3: untouched}, found


TASKS["triage"] = Task(
    api="gitea",
    request="In SPACE/shop, put the issue about the double charge in the summer milestone and "
    "mark it urgent.",
    set_up=set_up_triage,
    check=check_triage,
    queries=["list repository issues", "list milestones", "edit issue", "add label to issue"],
    program="""
shop = {"owner": "SPACE", "repo": "shop"}
(issue,) = [i for i in all_items(issue_list_issues, **shop) if "twice" in i["title"]]
(summer,) = [m for m in all_items(issue_get_milestones_list, **shop) if "Summer" in m["title"]]
(urgent,) = [l for l in all_items(issue_list_labels, **shop) if l["name"] == "urgent"]
issue_edit_issue(**shop, index=issue["number"], milestone=summer["id"])
[l["name"] for l in issue_add_label(**shop, index=issue["number"], labels=[urgent["id"]])]
""",
)


# A count and a sum over more than Gitea's largest page, which is 50.

HOURS = {number: number * 7 % 23 + 1 for number in range(1, 73)}
OPEN_BUGS = [number for number in HOURS if number % 8 and number % 11]


def set_up_estimates(space):
    labels = create_shop(space, "bug", "idea")
    for number, hours in HOURS.items():
        space.post(
            f"{SHOP}/issues",
            title=f"Report {number}",
            body=f"Seen by {number % 5 + 2} customers.\n\nEstimate: {hours}h",
            labels=[labels["bug" if number % 8 else "idea"]],
            closed=number % 11 == 0,
        )


def check_estimates(space, answer):
    expected = {len(OPEN_BUGS), sum(HOURS[number] for number in OPEN_BUGS)}
    assert expected <= numbers_in(answer), expected


TASKS["estimates"] = Task(
    api="gitea",
    request="How many open issues in SPACE/shop are labeled bug, and how many hours do they add up "
    'to? Each description has a line like "Estimate: 3h".',
    set_up=set_up_estimates,
    check=check_estimates,
    queries=["list repository issues"],
    program=r"""
import re
bugs = all_items(issue_list_issues, owner="SPACE", repo="shop", state="open", labels="bug")
len(bugs), sum(int(re.search(r"Estimate: (\d+)h", bug["body"]).group(1)) for bug in bugs)
""",
)


# A bulk write.

BACKLOG = range(1, 49)


def set_up_stale(space):
    labels = create_shop(space, "stale")
    planned = space.post(f"{SHOP}/milestones", title="Next")["id"]
    for number in BACKLOG:
        space.post(
            f"{SHOP}/issues",
            title=f"Request {number}",
            labels=[labels["stale"]] if number % 4 else [],
            milestone=planned if number % 3 else 0,
        )


def check_stale(space, answer):
    closed = sorted(issue["number"] for issue in space.get(f"{SHOP}/issues?state=closed&limit=50"))
    assert closed == [number for number in BACKLOG if number % 4 and not number % 3], closed


TASKS["stale"] = Task(
    api="gitea",
    request="Close all the issues in SPACE/shop that are labeled stale, except those that are in "
    "a milestone.",
    set_up=set_up_stale,
    check=check_stale,
    queries=["list repository issues", "edit issue"],
    program="""
shop = {"owner": "SPACE", "repo": "shop"}
stale = [i for i in all_items(issue_list_issues, **shop, labels="stale") if not i["milestone"]]
len(each(issue_edit_issue, [{**shop, "index": i["number"], "state": "closed"} for i in stale]))
""",
)


# A question about more repositories than one page holds by default.

SERVICES = [
    f"{area}-{part}"
    for area in ("billing", "cart", "catalog", "login", "mail", "search", "stock", "tax")
    for part in ("api", "docs", "jobs", "web")
]
OVERDUE = {"cart-jobs", "mail-api", "tax-web"}


def set_up_overdue(space):
    space.post("/orgs", username=space.name)
    for index, name in enumerate(SERVICES):
        space.post("/orgs/SPACE/repos", name=name)
        is_past = name in OVERDUE or index % 5 == 0
        space.post(
            f"/repos/SPACE/{name}/milestones",
            title="1.0",
            due_on=f"{2024 if is_past else 2099}-03-01T12:00:00Z",
            state="closed" if is_past and name not in OVERDUE else "open",
        )


def check_overdue(space, answer):
    assert {name for name in SERVICES if name in answer} == OVERDUE, OVERDUE


TASKS["overdue"] = Task(
    api="gitea",
    request="Which repositories of the SPACE organization have an open milestone that was due "
    "before 2025? Name only those.",
    set_up=set_up_overdue,
    check=check_overdue,
    queries=["list organization repositories", "list milestones"],
    program="""
[
    repo["name"]
    for repo in all_items(org_list_repos, org="SPACE")
    for m in all_items(issue_get_milestones_list, owner="SPACE", repo=repo["name"], state="open")
    if m["due_on"] and m["due_on"] < "2025"
]
""",
)


# An edit of one line in a long text.

CHECKLIST = "\n\n".join(
    f"## {service}\n\n"
    + "\n".join(
        f"- [ ] {step} for `{service}`, and note the outcome in the team\N{EM DASH}wide log"
        for step in ("Back up the data", "Rotate the keys", "Run the smoke tests", "Tell support")
    )
    for service in SERVICES
)
STEP = "Rotate the keys for `search-jobs`"


def set_up_checklist(space):
    create_shop(space)
    space.post(f"{SHOP}/issues", title="Migration checklist", body=CHECKLIST)


def check_checklist(space, answer):
    body = space.get(f"{SHOP}/issues/1")["body"]
    assert body == CHECKLIST.replace(f"[ ] {STEP}", f"[x] {STEP}"), "The text is not as expected."


TASKS["checklist"] = Task(
    api="gitea",
    request="I have rotated the keys for search-jobs. Tick that off in the checklist in issue 1 of "
    "SPACE/shop.",
    set_up=set_up_checklist,
    check=check_checklist,
    queries=["get issue", "edit issue"],
    program=f"""
issue = dict(owner="SPACE", repo="shop", index=1)
body = issue_get_issue(**issue)["body"].replace("[ ] {STEP}", "[x] {STEP}")
issue_edit_issue(**issue, body=body)["body"].count("[x]")
""",
)


# An edit of a file, which the API reads and writes as base64.

SETTINGS = "# Times are in seconds. Prices are in €.\n" + "".join(
    f"\n[{service}]\ntimeout = 30\nretries = {index % 4}\n"
    for index, service in enumerate(SERVICES[::2])
)
SETTINGS_FILE = f"{SHOP}/contents/config/services.toml"


def set_up_settings(space):
    create_shop(space, auto_init=True)
    space.post(SETTINGS_FILE, content=base64.b64encode(SETTINGS.encode()).decode())


def check_settings(space, answer):
    text = base64.b64decode(space.get(SETTINGS_FILE)["content"]).decode()
    assert text == SETTINGS.replace("[mail-api]\ntimeout = 30", "[mail-api]\ntimeout = 90"), text


TASKS["settings"] = Task(
    api="gitea",
    request="Raise the timeout of mail-api to 90 in config/services.toml of SPACE/shop. Commit "
    "straight to the default branch.",
    set_up=set_up_settings,
    check=check_settings,
    queries=["get file contents", "update file"],
    program=r"""
import base64
file = {"owner": "SPACE", "repo": "shop", "filepath": "config/services.toml"}
old = repo_get_contents(**file)
text = base64.b64decode(old["content"]).decode()
text = text.replace("[mail-api]\ntimeout = 30", "[mail-api]\ntimeout = 90")
content = base64.b64encode(text.encode()).decode()
repo_update_file(**file, sha=old["sha"], content=content, message="Wait longer")["commit"]["sha"]
""",
)


# Two deeply nested objects, from two documents.

DEPLOYMENTS = "/apis/apps/v1/namespaces/SPACE/deployments"


def create_namespace(space):
    space.post("/api/v1/namespaces", metadata={"name": space.name})


def check_deploy(space, answer):
    deployments = space.get(DEPLOYMENTS)["items"]
    services = space.get("/api/v1/namespaces/SPACE/services")["items"]
    assert [each["metadata"]["name"] for each in deployments + services] == ["web", "web"]
    spec, service = deployments[0]["spec"], services[0]["spec"]
    (container,), (port,) = spec["template"]["spec"]["containers"], service["ports"]
    named = {each.get("name"): each["containerPort"] for each in container.get("ports", [])}
    probe = container["readinessProbe"]["httpGet"]
    assert (spec["replicas"], container["image"]) == (3, "nginx:1.27"), spec
    assert container["resources"]["limits"]["memory"] == "256Mi", container
    assert (probe["path"], named.get(probe["port"], probe["port"])) == ("/healthz", 8080), probe
    assert (port["port"], named.get(port["targetPort"], port["targetPort"])) == (80, 8080), port
    assert service["selector"].items() <= spec["template"]["metadata"]["labels"].items(), service


TASKS["deploy"] = Task(
    api="kubernetes",
    request="In the namespace SPACE, deploy nginx:1.27 as web, with 3 replicas and a memory limit "
    "of 256Mi. It listens on 8080, and is ready when /healthz answers. Put a service called web "
    "in front of it, on port 80.",
    set_up=create_namespace,
    check=check_deploy,
    queries=["create deployment", "create service"],
    program="""
labels, named = {"app": "web"}, {"namespace": "SPACE", "metadata": {"name": "web"}}
container = {
    "name": "web",
    "image": "nginx:1.27",
    "resources": {"limits": {"memory": "256Mi"}},
    "readinessProbe": {"httpGet": {"path": "/healthz", "port": 8080}},
}
template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
spec = {"replicas": 3, "selector": {"matchLabels": labels}, "template": template}
create_apps_v1_namespaced_deployment(**named, spec=spec)
spec = {"selector": labels, "ports": [{"port": 80, "targetPort": 8080}]}
create_core_v1_namespaced_service(**named, spec=spec)["spec"]["clusterIP"]
""",
)


# A patch of one container. A merge patch that names only that one would delete the others.

CONTAINERS = [
    {"name": "app", "image": "shop:4.1", "env": [{"name": "MODE", "value": "live"}]},
    {"name": "proxy", "image": "envoy:1.30", "args": ["--concurrency", "2"]},
    {"name": "logs", "image": "fluent-bit:3.0"},
]


def set_up_sidecar(space):
    create_namespace(space)
    labels = {"app": "shop"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": CONTAINERS}}
    spec = {"replicas": 2, "selector": {"matchLabels": labels}, "template": template}
    space.post(DEPLOYMENTS, metadata={"name": "shop"}, spec=spec)


def check_sidecar(space, answer):
    spec = space.get(f"{DEPLOYMENTS}/shop")["spec"]
    found = [
        {key: container[key] for key in ("name", "image", "env", "args") if key in container}
        for container in spec["template"]["spec"]["containers"]
    ]
    app, proxy, logs = CONTAINERS
    assert (spec["replicas"], found) == (2, [app, proxy | {"image": "envoy:1.31"}, logs]), found


TASKS["sidecar"] = Task(
    api="kubernetes",
    request="Move the proxy container of the shop deployment in the namespace SPACE to envoy:1.31.",
    set_up=set_up_sidecar,
    check=check_sidecar,
    queries=["read deployment", "patch deployment"],
    program="""
shop = {"namespace": "SPACE", "name": "shop"}
containers = read_apps_v1_namespaced_deployment(**shop)["spec"]["template"]["spec"]["containers"]
for container in containers:
    if container["name"] == "proxy":
        container["image"] = "envoy:1.31"
patch = {"spec": {"template": {"spec": {"containers": containers}}}}
patch_apps_v1_namespaced_deployment(**shop, body=patch)["metadata"]["generation"]
""",
)


# A sum over a list that is read by POST, with `limit` and `offset` in the body. A page holds 50.

ROWS = {number: number * 37 % 900 + 100 for number in range(1, 63)}


def set_up_imports(space):
    flow = space.post("/flows/", name=f"import-{space.name}")["id"]
    for number, rows in ROWS.items():
        state = {"type": "COMPLETED" if number % 12 else "FAILED"}
        space.post("/flow_runs/", flow_id=flow, parameters={"rows": rows}, state=state)


def check_imports(space, answer):
    completed = [rows for number, rows in ROWS.items() if number % 12]
    assert {len(completed), sum(completed)} <= numbers_in(answer), (len(completed), sum(completed))


TASKS["imports"] = Task(
    api="prefect",
    request="How many runs of the flow import-SPACE completed, and how many rows did they import "
    "in all? Each run has the number in its rows parameter.",
    set_up=set_up_imports,
    check=check_imports,
    queries=["read flow runs"],
    program="""
runs = all_items(
    read_flow_runs,
    flows={"name": {"any_": ["import-SPACE"]}},
    flow_runs={"state": {"type": {"any_": ["COMPLETED"]}}},
)
len(runs), sum(run["parameters"]["rows"] for run in runs)
""",
)


# Edits of a few items of such a list, each of which must keep the rest of its value.

ROLLOUTS = {number: 100 if number % 11 == 0 else number % 10 * 10 for number in range(1, 59)}


def set_up_flags(space):
    for number, percent in ROLLOUTS.items():
        value = {"rollout": percent, "ticket": number}
        space.post("/variables/", name=f"{space.name}-{number:03}", value=value, tags=[space.name])


def check_flags(space, answer):
    wanted = {"tags": {"all_": [space.name]}}
    pages = (space.post("/variables/filter", variables=wanted, offset=start) for start in (0, 50))
    found = {each["name"]: (each["value"], sorted(each["tags"])) for page in pages for each in page}
    for number, percent in ROLLOUTS.items():
        tags = [space.name, "released"] if percent == 100 else [space.name]
        stored = found.get(f"{space.name}-{number:03}")
        assert stored == ({"rollout": percent, "ticket": number}, tags), (number, stored)


TASKS["flags"] = Task(
    api="prefect",
    request="Our feature flags are the variables tagged SPACE. Add the tag released to those whose "
    "rollout has reached 100.",
    set_up=set_up_flags,
    check=check_flags,
    queries=["read variables", "update variable"],
    program="""
flags = all_items(read_variables, variables={"tags": {"all_": ["SPACE"]}})
for flag in flags:  # On SQLite, Prefect answers 503 to writes that come side by side.
    if flag["value"]["rollout"] == 100:
        update_variable(id=flag["id"], tags=flag["tags"] + ["released"])
""",
)
