"""Starts each server on loopback with fresh data, waits for it, and stops it."""

import base64
import os
import pwd
import secrets
import signal
import socket
import ssl
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx2
import pytest

from tests.real import installing

HOST = "127.0.0.1"
GITEA_USER = "tester"
START_SECONDS = 300
STOP_SECONDS = 20


@dataclass
class Server:
    url: str
    authorization: str = field(default="", repr=False)
    # A server without TLS needs no certificates, and loading them would slow every request.
    verify: ssl.SSLContext = field(default_factory=lambda: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))

    def request(self, method, path, **options):
        """Ask the server without toolcast, to arrange a test or to see what really happened."""
        options |= {"headers": {"Authorization": self.authorization}, "verify": self.verify}
        reply = httpx2.request(method, self.url + path, timeout=60, **options)
        return reply.raise_for_status()

    def get(self, path):
        return self.request("GET", path).json()


@contextmanager
def prefect():
    program, port = installing.prefect(), free_port()
    login = f"tester:{secrets.token_hex()}"
    server = Server(f"http://{HOST}:{port}", f"Basic {base64.b64encode(login.encode()).decode()}")
    command = [program, "server", "start", "--host", HOST, "--port", port]
    command += ["--no-ui", "--no-services", "--analytics-off"]
    with tempfile.TemporaryDirectory(prefix="prefect-") as home:
        # Nothing is inherited, so that a developer's own Prefect settings cannot apply.
        env = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "DO_NOT_TRACK": "1",
            "PREFECT_API_URL": f"{server.url}/api",
            "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
            "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
            "PREFECT_SERVER_API_AUTH_STRING": login,
            "PREFECT_SERVER_API_DEFAULT_LIMIT": "50",  # Two pages then need few items.
        }
        with running(command, f"{server.url}/api/health", cwd=home, env=env):
            yield server


@contextmanager
def gitea():
    program, port = installing.gitea(), free_port()
    url = f"http://{HOST}:{port}"
    # Gitea refuses to run as root.
    account = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    # Not under pytest's temporary folder, which another account cannot enter.
    with tempfile.TemporaryDirectory(prefix="gitea-") as home:
        settings = Path(home, "app.ini")
        template = Path(__file__).with_name("gitea.ini").read_text()
        settings.write_text(template.format(host=HOST, port=port, account=account.pw_name))
        path = f"{program.parent}{os.pathsep}{os.defpath}"
        options = {"cwd": home, "env": {"PATH": path, "HOME": home, "USER": account.pw_name}}
        if account.pw_uid != os.getuid():
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for owned in (home, settings):
                os.chown(owned, account.pw_uid, account.pw_gid)
        command = [program, "--work-path", home, "--config", settings]
        users = [*command, "admin", "user"]
        name = ["--username", GITEA_USER]
        profile = ["--email", "tester@example.com", "--random-password"]
        try:
            installing.execute(*command, "migrate", **options)
        except PermissionError:
            advice = "Set TOOLCAST_REAL_CACHE to a folder that it can read."
            pytest.fail(f"{account.pw_name!r} may not run {program}. {advice}", pytrace=False)
        installing.execute(*users, "create", *name, *profile, "--must-change-password=0", **options)
        token = installing.execute(*users, "generate-access-token", *name, "--raw", **options)
        with running([*command, "web"], f"{url}/api/healthz", **options):
            yield Server(url, f"token {token.split()[-1]}")


@contextmanager
def etcd(folder):
    url, peers = (f"http://{HOST}:{free_port()}" for _ in range(2))
    command = [installing.etcd(), "--data-dir", folder, "--initial-cluster", f"default={peers}"]
    command += ["--listen-client-urls", url, "--advertise-client-urls", url]
    command += ["--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers]
    with running(command, f"{url}/health"):
        yield url


@contextmanager
def kubernetes():
    """Only the API server, which stores and validates objects. Nothing runs a container."""
    program, port, token = installing.kube_apiserver(), free_port(), secrets.token_hex()
    with tempfile.TemporaryDirectory(prefix="kubernetes-") as home, etcd(f"{home}/etcd") as store:
        key, certificate, tokens = (Path(home, name) for name in ("key", "certificate", "tokens"))
        tokens.write_text(f"{token},tester,1,system:masters\n")
        installing.execute(
            *["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"],
            *["-addext", f"subjectAltName=IP:{HOST}", "-keyout", key, "-out", certificate],
        )
        url, trust = f"https://{HOST}:{port}", ssl.create_default_context(cafile=certificate)
        flags = {
            "etcd-servers": store,
            "bind-address": HOST,
            "advertise-address": HOST,
            "secure-port": port,
            "endpoint-reconciler-type": "none",  # The others refuse a loopback address.
            "tls-cert-file": certificate,
            "tls-private-key-file": key,
            "token-auth-file": tokens,
            "authorization-mode": "RBAC",
            "service-account-issuer": url,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
        }
        command = [program, *(f"--{name}={value}" for name, value in flags.items())]
        with running(command, f"{url}/readyz", verify=trust, cwd=home):
            yield Server(url, f"Bearer {token}", trust)


@contextmanager
def llama():
    program, model, port = installing.llama_server(), installing.model(), free_port()
    server = Server(f"http://{HOST}:{port}")
    command = [program, "--model", model, "--host", HOST, "--port", port, "--offline", "--no-webui"]
    command += ["--threads", 1, "--parallel", 1, "--ctx-size", 4096]
    # The model's own template has no place for tools, so the server would drop them silently.
    command += ["--jinja", "--chat-template-file", Path(__file__).with_name("chat.jinja")]
    with running(command, f"{server.url}/health"):
        yield server


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, health_url, *, verify=True, **options):
    """Run a server in a process group of its own, so that its children stop with it."""
    with tempfile.TemporaryFile("a+", errors="replace") as log:
        process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            process_group=0,
            **options,
        )
        try:
            if not comes_up(process, health_url, verify):
                log.seek(0)
                pytest.fail(f"{command[0]} did not start:\n{log.read()[-4000:]}", pytrace=False)
            yield
        finally:
            stop(process)


def comes_up(process, health_url, verify):
    deadline = time.monotonic() + START_SECONDS
    with httpx2.Client(verify=verify) as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx2.TransportError):
                if client.get(health_url).is_success:
                    return True
            time.sleep(0.25)
    return False


def stop(process):
    for stop_signal in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, stop_signal)
            process.wait(STOP_SECONDS)
