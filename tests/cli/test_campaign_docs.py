"""The examples in the docs, run as they are printed."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fewsim.cli.campaign import Campaign
from fewsim.photonics.oracle import TMBands

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_python_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    structures = rng.random((120, 12, 12)) < rng.uniform(0.2, 0.8, (120, 1, 1))
    names = {"structures": structures[:100], "new": structures[100:], "simulate": np.mean}
    exec(blocks("campaigns.md", "python")[0], names)
    np.testing.assert_allclose(names["columns"]["mean"], names["new"].mean((1, 2)), atol=0.02)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("mpb"), reason="needs the program mpb")
def test_the_mpb_tutorial(fewsim, tmp_path):
    Path("gap.ctl").write_text(*blocks("tutorial-mpb.md", "scheme"))
    script = "".join(blocks("tutorial-mpb.md", "sh")).replace("\\\n", "")
    for line in script.replace("$PWD", str(tmp_path)).splitlines():
        fewsim(*shlex.split(line)[1:])

    campaign, labels = Campaign("gaps"), pd.read_csv("gaps/labels.csv", dtype={"id": str})
    assert (len(labels), campaign.status()["failed"]) == (30, 0)
    assert len(list(Path("gaps/simulations").iterdir())) == 30
    for id_, gap in zip(labels.id[:8], labels.gap, strict=False):
        bands = TMBands().simulate(campaign[id_])
        edges = [(bands[f"band{n}_max"], bands[f"band{n + 1}_min"]) for n in range(1, 10)]
        ours = max(200 * (high - low) / (high + low) for low, high in edges)
        assert ours - 0.5 < gap < ours + 3  # a coarse k grid can only overstate a gap
    assert np.isfinite(pd.read_csv("predictions.csv")["mean"]).sum() == 100
