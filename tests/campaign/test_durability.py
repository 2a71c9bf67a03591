"""Kills, races and full disks. Each process is a fork of this one, which has done the imports."""

import csv
import json
import multiprocessing
import resource
import shutil
import signal
import time
from collections import Counter

import numpy as np
import pytest
import torch

from fewsim.campaign.command import Command
from fewsim.cli.campaign import Campaign

FORK = multiprocessing.get_context("fork")
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")


class Child:
    """Calls `action(campaign)` in a process of its own; what that returns is acknowledged."""

    def __init__(self, path, action):
        self._reader, writer = FORK.Pipe(duplex=False)

        def main():
            torch.set_num_threads(1)
            writer.send(action(Campaign(path)))

        self.process = FORK.Process(target=main)
        self.process.start()
        writer.close()

    def answer(self, kill_after=120):
        self.process.join(kill_after)
        self.process.kill()
        self.process.join()
        assert self.process.exitcode in (0, -signal.SIGKILL)
        try:
            return self._reader.recv()
        except EOFError:
            return None


def answers(ids):
    return {id_: int(id_) for id_ in ids}


def events(campaign, kind):
    *lines, _ = campaign.folder.ledger.path.read_text().split("\n")
    return [event for event in map(json.loads, lines) if event["event"] == kind]


@pytest.mark.slow
def test_200_kills_lose_no_label_and_double_none(tmp_path, start, script, strays):
    campaign = start(rows=3000)
    campaign.tell(answers(campaign.ask(10)))
    campaign.ask(2)
    command = Command(script('sleep 0.02; echo "$1" > "$2"'), tmp_path / "s", "y", workers=2)
    rng = np.random.default_rng(0)
    acknowledged, asked, finished, kills = {}, [], {}, Counter()
    reach = {"tell": 0.02, "ask": 0.2, "run": 0.5}  # follows the time that each takes

    while kills.total() < 200:
        kind = rng.choice(list(reach), p=[0.45, 0.3, 0.25])
        ledger = Campaign(campaign.folder.path).folder.ledger
        told = answers([*list(ledger.pending)[:2], str(rng.integers(3000))])
        budget = len(ledger.values) + 3
        actions = {
            "tell": lambda c, told=told: [c.tell(told)],
            "ask": lambda c: c.ask(2),
            "run": lambda c, budget=budget: [c.run(command, budget, batch=2)],
        }
        answer = Child(campaign.folder.path, actions[kind]).answer(rng.uniform(0, reach[kind]))
        reach[kind] *= 1.08 if answer is None else 0.7
        kills[kind] += answer is None
        assert not strays()

        before, after = ledger.values, Campaign(campaign.folder.path).folder.ledger.values
        if kind == "tell":
            assert after.keys() in (before.keys(), before.keys() | told.keys())  # all or none
            acknowledged |= told if answer else {}
        if kind == "run" and answer:
            assert len(after) == budget
        asked += answer if kind == "ask" and answer else []
        assert before.keys() | acknowledged.keys() <= after.keys()
        for result in tmp_path.glob("s/*/result.json"):
            id_ = result.parent.name.partition("-")[0]
            if id_ not in finished:
                finished[id_] = (tmp_path / "started").read_text().split().count(id_)

    ledger = campaign.folder.ledger
    ledger.refresh()
    campaign.run(command, len(ledger.values) + len(ledger.pending) + 1)
    assert min(kills.values()) >= 30
    assert len(finished) >= 10
    assert all(values == {"y": int(id_)} for id_, values in ledger.values.items())
    recorded = [result["id"] for event in events(campaign, "told") for result in event["results"]]
    issued = [id_ for event in events(campaign, "asked") for id_ in event["ids"]]
    assert sorted(recorded) == sorted(ledger.values)
    assert len(set(issued)) == len(issued)
    assert set(asked) <= set(issued) <= set(recorded)
    started = Counter((tmp_path / "started").read_text().split())
    assert {id_: started[id_] for id_ in finished} == finished  # none was paid for again


def test_killing_fewsim_ends_its_programs(tmp_path, start, script, strays):
    command = Command(script("setsid sleep 60 & touch up$1; sleep 60"), tmp_path / "s", workers=2)
    child = Child(start().folder.path, lambda campaign: campaign.run(command, budget=5))
    while len(list(tmp_path.glob("up*"))) < 2:
        assert child.process.is_alive()
        time.sleep(0.01)
    assert len(strays(patience=0)) >= 6
    child.answer(kill_after=0)
    assert not strays()


def at_once(path, actions):
    gate = FORK.Barrier(len(actions))
    children = [Child(path, lambda c, act=act: (gate.wait(), act(c))[1]) for act in actions]
    return [child.answer() for child in children]


def test_eight_concurrent_tells_all_land(start):
    campaign = start(rows=80)
    shares = [list(map(str, range(first, 80, 8))) for first in range(8)]
    at_once(
        campaign.folder.path,
        [lambda c, ids=ids: [c.tell(answers([id_])) for id_ in ids] for ids in shares],
    )
    with (campaign.folder.path / "labels.csv").open() as file:
        view = {row["id"]: float(row["y"]) for row in csv.DictReader(file)}
    assert view == answers(map(str, range(80)))
    assert campaign.status()["labelled"] == 80


@pytest.mark.parametrize("labels", [0, 12])
def test_concurrent_asks_never_share_an_id(start, labels):
    campaign = start(labels=answers(map(str, range(labels))))
    batches = at_once(campaign.folder.path, [lambda c: c.ask(4) + c.ask(4)] * 3)
    assert len(set().union(*batches)) == campaign.status()["pending"] == 24


def test_a_full_disk_gives_an_error_and_an_intact_ledger(start, tmp_path):
    campaign = start()
    ids = campaign.ask(10)
    ledger = campaign.folder.ledger.path
    before = ledger.read_bytes()

    def with_little_room(action):
        def attempt(campaign):
            resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 20,) * 2)
            with pytest.raises(OSError, match="nothing was recorded") as error:
                action(campaign)
            return error.value.filename

        return Child(campaign.folder.path, attempt).answer()

    for action in (lambda c: c.tell(answers(ids)), lambda c: c.ask(5)):
        assert with_little_room(action) == str(ledger)
        assert ledger.read_bytes() == before
    assert len(Campaign(shutil.copytree(ledger.parent, tmp_path / "b")).tell(answers(ids))) == 10
