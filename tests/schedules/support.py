"""A running `cogg up`, and a look at its Prefect server through the REST API."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import psutil

from tests.project import wait_for

# "remind 2s TEXT" asks for a reminder, and "hang" waits for as long as the file `hang` exists.
MIND = """
import os, pathlib, time

HERE = pathlib.Path(__file__).parent

def respond(present):
    said = present.occasion.text or present.occasion.reason or "quiet"
    with (HERE / "calls").open("a") as calls:
        print(os.getpid(), time.time(), present.occasion.kind, file=calls)
    for _ in range(1200):
        if not (said.startswith("hang") and (HERE / "hang").exists()):
            break
        time.sleep(0.05)
    if said.startswith("remind"):
        _, after, reason = said.split(" ", 2)
        wake = {"kind": "after", "after": after, "key": reason, "reason": reason, "reminder": True}
        return {"kind": "speech", "text": "I will.", "wakes": [wake]}
    if said.startswith("call "):
        return {"kind": "tool_action", "action": {"tool": said.split()[1]}}
    if said.startswith("quiet"):
        return {"kind": "null"}
    if said.startswith("invalid"):
        return {"kind": "speech", said: said}
    return {"kind": "speech", "text": f"Heard: {said}"}

def linger() -> str:
    (HERE / "lingering").touch()
    for _ in range(1200):
        if (HERE / "linger").exists():
            time.sleep(0.05)
    return "lingered"

def broken(present):
    raise RuntimeError(present.occasion.text)
"""
QUICK = {"min_internal_wake_interval_ms": 1}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def calls(project):
    """The process, the time and the occasion's kind of each call of the mind."""
    path = project.folder / "calls"
    lines = path.read_text().splitlines() if path.exists() else []
    return [(int(pid), float(at), kind) for pid, at, kind in map(str.split, lines)]


def speeches(subject):
    return [commit.speech for commit in subject.timeline(100).commits]


class Up:
    """`cogg up` for a project, with its HTTP API as `.http`."""

    def __init__(self, project, **options):
        self.log = project.folder / "up.log"
        with self.log.open("a") as log:
            self.process = project.start("up", "--json", stderr=log, **options)
        project.callback(self.stop)
        lines = []
        for line in self.process.stdout:
            lines.append(line)
            if line == "}\n":
                break
        assert lines, self.log.read_text()
        self.said = json.loads("".join(lines))
        assert self.said["status"] == "up", self.said
        self.token = (project.data_dir / "token").read_text()
        self.http = project.enter_context(
            client(self.said["api_url"], headers={"Authorization": f"Bearer {self.token}"})
        )

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self):
        self.process.terminate()
        return self.process.wait(40)


def client(url, **options):
    return httpx.Client(base_url=url, trust_env=False, timeout=60, **options)


class Prefect:
    def __init__(self, http):
        self.http = http

    def post(self, path, **body):
        """The server answers 503 when two of its writes meet."""
        answer = wait_for(lambda: (it := self.http.post(path, json=body)).status_code != 503 and it)
        return answer.raise_for_status().json()

    def deployment(self, name):
        return self.http.get(f"/deployments/name/{name}").raise_for_status().json()

    def runs(self, name, *states):
        """The runs of a deployment, oldest first."""
        which = {"deployment_id": {"any_": [self.deployment(name)["id"]]}}
        found = self.post("/flow_runs/filter", flow_runs=which, sort="EXPECTED_START_TIME_ASC")
        return [run for run in found if not states or run["state_name"] in states]

    def run(self, run):
        return self.http.get(f"/flow_runs/{run['id']}").raise_for_status().json()

    def ended(self, run):
        return eventually(lambda: (now := self.run(run))["end_time"] and now)

    def start(self, name, **body):
        """What Run does in the UI."""
        return self.post(f"/deployments/{self.deployment(name)['id']}/create_flow_run", **body)

    def set_state(self, run, kind):
        self.post(f"/flow_runs/{run['id']}/set_state", state={"type": kind})

    def graph(self, run, size):
        """Each task's name and state, and the names of its parents, once that many tasks have ended."""

        def nodes():
            found = dict(self.http.get(f"/flow_runs/{run['id']}/graph-v2").raise_for_status().json()["nodes"])
            return sum(bool(node["end_time"]) for node in found.values()) >= size and found

        found = eventually(nodes)
        return [
            (
                node["label"],
                self.http.get(f"/task_runs/{key}").json()["state_name"],
                [found[parent["id"]]["label"] for parent in node["parents"]],
            )
            for key, node in sorted(found.items(), key=lambda it: it[1]["start_time"])
        ]


def eventually(condition, seconds=60):
    """`wait_for`, at a pace that leaves the server time to work."""
    for _ in range(seconds * 5):
        if found := condition():
            return found
        threading.Event().wait(0.2)
    raise AssertionError(f"{condition} was not met within {seconds} s")


@contextmanager
def listener(port=0):
    """An HTTP server that answers 200 to anything. `.heard` has each request's headers and body."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            server.heard.append((dict(self.headers), self.rfile.read(int(self.headers.get("Content-Length", 0)))))
            self.send_response(200)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"{}")

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        server.heard = []
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
