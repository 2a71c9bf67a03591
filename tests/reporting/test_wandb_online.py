"""W&B's real client against a stand-in for its server, on loopback."""

import gzip
import json
import os
import re
import subprocess
import sys
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from fewsim.campaign.folder import RunFolder
from fewsim.cli.help import CONF

pytestmark = pytest.mark.slow


class Server(ThreadingHTTPServer):
    """Keeps each run's files as W&B does: a line that is sent again replaces the old one."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = defaultdict(lambda: defaultdict(dict))
        self.requests = defaultdict(list)
        self.trials = []

    def curve(self, run):
        rows = [json.loads(line) for line in self.files[run]["wandb-history.jsonl"].values()]
        return [(row["n_labels"], row["mae"]) for row in rows if "mae" in row]

    def answer(self, operation, variables):
        self.requests[operation].append(variables)
        project = {"name": "fewsim", "entity": {"name": "lab"}}
        if operation == "RunResumeStatus":
            history, summary = (
                list(self.files[variables["name"]][f"wandb-{name}"].values())
                for name in ("history.jsonl", "summary.json")
            )
            known = history and {
                "historyLineCount": len(history),
                "historyTail": json.dumps(history[-1:]),
                "summaryMetrics": summary[-1],
                "eventsLineCount": 0,
                "logLineCount": 0,
                "eventsTail": "[]",
                "config": "{}",
                "wandbConfig": '{"t": {}}',
            }
            return {"model": {**project, "bucket": known or None}}
        if operation == "UpsertBucket":
            run = {"id": variables["name"], "name": variables["name"], "project": project}
            return {"upsertBucket": {"bucket": run}}
        if operation == "CreateRunFiles":
            files = [{"name": name, "uploadUrl": self.url} for name in variables["files"]]
            return {"createRunFiles": {"runID": "1", "uploadHeaders": [], "files": files}}
        if operation == "CreateArtifact":
            artifact = {"id": "1", "state": "COMMITTED", "artifactSequence": {}}
            return {"createArtifact": {"artifact": artifact}}
        if operation == "UpsertSweep":
            return {"upsertSweep": {"sweep": {"name": "s1", "project": project}}}
        if operation == "SweepWithRuns":
            config = self.requests["UpsertSweep"][0]["config"]
            return {"project": {"sweep": {"name": "s1", "config": config, "runs": {"edges": []}}}}
        if operation == "CreateAgent":
            return {"createAgent": {"agent": {"id": "1"}}}
        if operation == "Heartbeat":
            commands, self.trials = self.trials, []
            return {"agentHeartbeat": {"commands": json.dumps(commands)}}
        if operation == "UpsertView2":
            return {"upsertView": {"view": {"id": "1", "name": variables["name"]}}}
        viewer = {"id": "1", "entity": "lab", "username": "lab", "flags": "{}"}
        return {"viewer": viewer, "project": None, "serverInfo": {"features": []}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        answer = {}
        if self.path.endswith("/graphql"):
            request = json.loads(body)
            operation = re.search(r"(?:query|mutation)\s+(\w+)", request["query"])[1]
            answer = {"data": self.server.answer(operation, request.get("variables"))}
        elif self.path.endswith("/file_stream"):
            for name, part in json.loads(body).get("files", {}).items():
                lines = self.server.files[self.path.split("/")[-2]][name]
                lines.update(enumerate(part["content"], part["offset"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_PUT = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def call(server, tmp_path, monkeypatch):
    """Runs a command as a user who is logged in to the stand-in, and to nothing else."""
    monkeypatch.chdir(tmp_path)
    environment = {k: v for k, v in os.environ.items() if not k.startswith("WANDB_")} | {
        "WANDB_BASE_URL": server.url,
        "WANDB_API_KEY": "0" * 40,
        "WANDB_ERROR_REPORTING": "false",
        "HOME": str(tmp_path),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }

    def command(*words):
        done = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=200)
        assert done.returncode == 0, done.stderr
        assert "W&B failed" not in done.stderr
        return done.stdout

    return command


def curve(folder):
    return [(row["n_labels"], row["mae"]) for row in RunFolder(folder).ledger.metrics.values()]


def test_a_run_that_is_synced_and_goes_on_online_has_each_round_once(server, call, table):
    run = "fewsim", "run", f"dataset.table={table}", "target=y", "dir=a"
    call(*run, "budget=15")
    assert not server.requests
    call("wandb", "sync", *map(str, Path("a/wandb").glob("offline-run-*")))
    (run_id,) = server.files
    assert server.curve(run_id) == curve("a")

    call(*run, "budget=25", "logger.mode=online")
    assert list(server.files) == [run_id]
    assert server.curve(run_id) == curve("a")
    assert len(curve("a")) == 4
    assert not list(Path("a/wandb").glob("offline-run-*"))
    models = [v for v in server.requests["CreateArtifact"] if f"model-{run_id}" in json.dumps(v)]
    assert len(models) == 2


def test_an_agent_runs_a_trial_of_the_sweep_file(server, call):
    sweep = yaml.safe_load((CONF / "wandb_sweep.yaml").read_text())
    sweep["command"] += ["dataset.n=24", "dataset.test_size=4", "initial=4", "budget=4"]
    Path("sweep.yaml").write_text(yaml.safe_dump(sweep))
    call("wandb", "sweep", "--entity=lab", "sweep.yaml")
    chosen = {key: p.get("min") or p["values"][0] for key, p in sweep["parameters"].items()}
    arguments = {key: {"value": value} for key, value in chosen.items()}
    server.trials = [{"type": "run", "run_id": "t1", "program": "fewsim", "args": arguments}]
    call("wandb", "agent", "--count=1", "lab/fewsim/s1")

    (folder,) = Path("outputs").iterdir()
    model = RunFolder(folder).read_config()["model"]
    assert {key: model[key.removeprefix("model.")] for key in chosen} == chosen
    assert server.requests["UpsertBucket"][0]["sweep"] == "s1"
    summary = json.loads(server.files["t1"]["wandb-summary.json"][0])
    assert summary[sweep["metric"]["name"]] == curve(folder)[-1][1]


def test_the_dashboard_is_saved(server, call):
    url = call(sys.executable, "-m", "fewsim.reporting.wandb_dashboard", "lab")
    assert url.startswith(f"{server.url}/lab/fewsim?nw=")
    (view,) = server.requests["UpsertView2"]
    grouping = json.loads(view["spec"])["section"]["runSets"][0]["grouping"]
    assert [key["name"] for key in grouping] == ["group", "jobType"]
