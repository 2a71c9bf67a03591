"""Writes format1/, a small campaign with every kind of event, for later versions to open."""

import shutil
from pathlib import Path

import numpy as np

from fewsim.cli.campaign import Campaign
from fewsim.files.writers import write_csv

folder = Path(__file__).parent / "format1"
shutil.rmtree(folder, ignore_errors=True)
table = np.random.default_rng(0).uniform(-1, 1, (40, 2))
campaign = Campaign.create(folder, "y", table=table)
truth = dict(zip(campaign.pool.ids, np.sin(3 * table[:, 0]) + table[:, 1] ** 2, strict=True))

first = campaign.ask(10)
campaign.tell({id_: truth[id_] for id_ in first[1:]} | {first[0]: 9.0})
campaign.tell({first[0]: truth[first[0]]}, replace=True)
*second, failed, retried, released = campaign.ask(13)
campaign.tell({id_: truth[id_] for id_ in second} | {failed: None, retried: None})
campaign.retry([retried])
campaign.release([released])
campaign.ask(1)

columns = campaign.predict()
write_csv(folder / "predictions.csv", list(columns), zip(*columns.values(), strict=True))
for lock in folder.glob("*.lock"):
    lock.unlink()
