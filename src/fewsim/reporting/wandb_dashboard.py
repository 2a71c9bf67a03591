"""Saves a dashboard to your W&B project: `python -m fewsim.reporting.wandb_dashboard ENTITY`."""

import argparse
import os
from typing import Any

import wandb_workspaces.reports.v2 as panels
from wandb_workspaces import workspaces

ERRORS = {"mae": "Test MAE", "mse": "Test MSE", "estimated_mae": "Estimated MAE"}
UNCERTAINTY = {"coverage": "Coverage of the 90% interval", "spearman": "Rank of std against error"}


def dashboard(entity: str, project: str) -> workspaces.Workspace:
    """Curves over labels, as mean and standard error over the seeds of each sampler."""
    sections: dict[str, list[Any]] = {
        "Learning curves": [_curve(name, title, log_y=True) for name, title in ERRORS.items()],
        "Uncertainty": [
            *(_curve(name, title) for name, title in UNCERTAINTY.items()),
            _chart("calibration", "line", x="nominal", y="observed"),
            _chart("parity", "scatter", x="label", y="mean"),
        ],
        "Structures": [panels.WeavePanelSummaryTable(table_name="structures")],
        "Search": [_curve("best", "Best value found")],
    }
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name="fewsim",
        sections=[
            workspaces.Section(name=name, panels=shown, is_open=name != "Search")
            for name, shown in sections.items()
        ],
        settings=workspaces.WorkspaceSettings(x_axis="n_labels", max_runs=50),
        runset_settings=workspaces.RunsetSettings(
            groupby=[workspaces.Metric("Group"), workspaces.Metric("JobType")]
        ),
    )


def _curve(metric: str, title: str, log_y: bool = False) -> panels.LinePlot:
    return panels.LinePlot(
        title=title,
        x="n_labels",
        y=[metric],
        title_x="labels",
        log_y=log_y,
        groupby_aggfunc="mean",
        groupby_rangefunc="stderr",
    )


def _chart(key: str, kind: str, **fields: str) -> panels.CustomChart:
    return panels.CustomChart(
        query={"summaryTable": {"tableKey": f"{key}_table"}},
        chart_name=f"wandb/{kind}/v0",
        chart_fields=fields,
        chart_strings={"title": key.capitalize()},
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Save fewsim's dashboard to a W&B project.")
    parser.add_argument("entity", help="your W&B user or team")
    parser.add_argument("project", nargs="?", default="fewsim")
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    print(dashboard(**vars(parser.parse_args())).save().url)
