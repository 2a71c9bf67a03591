"""Where a run stands, from its ledger alone: no model is loaded."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fewsim.campaign.folder import RunFolder
from fewsim.campaign.ledger import Ledger
from fewsim.errors import some_of
from fewsim.learning.calibration import FEWEST_FORECASTS, FEWEST_TO_TRUST
from fewsim.learning.goal import direction

WORTHWHILE_GAIN = 0.1
"""More labels help while twice as many would take this share off the estimated error."""
LEAST_GROWTH = 2
"""A trend needs estimates over at least this growth of the labels."""


def targets_of(config: Mapping[str, Any]) -> list[str]:
    """The targets of a stored config; only a campaign may have several."""
    return config.get("targets") or [config["target"]]


def metric_name(name: str, target: str, targets: Sequence[str]) -> str:
    """A metric's column: its plain name for the first target, and `target/name` for another."""
    return name if target == targets[0] else f"{target}/{name}"


def summarise(folder: RunFolder) -> dict[str, Any]:
    """Counts, and each target's estimate and advice, as plain values with None for unknown."""
    config, ledger = folder.read_config(), folder.ledger
    ledger.refresh()
    targets, data = targets_of(config), config["data"]
    states = {name: _target_state(ledger, name, targets, config.get("goal")) for name in targets}
    return {
        "pool": data["rows"],
        "labelled": len(ledger.values),
        "pending": len(ledger.pending),
        "failed": len(ledger.failures),
        "left": data["rows"] - data["test_rows"] - len(ledger.round_of),
        "estimated_mae": states[targets[0]]["estimated_mae"],
        "more_labels_help": states[targets[0]]["more_labels_help"],
        "targets": states,
        "pending_ids": list(ledger.pending),
        "failures": dict(ledger.failures),
        "replaced": [{"id": i, "name": name, "old": old} for i, name, old in ledger.replaced],
    }


def as_text(summary: Mapping[str, Any]) -> str:
    """A summary in a few lines."""
    counts = ", ".join(f"{summary[key]} {key}" for key in ("labelled", "pending", "failed", "left"))
    lines = [f"pool of {summary['pool']}: {counts}"]
    if summary["pending"]:
        lines.append(f"pending: {some_of(summary['pending_ids'])}")
    lines += [f"failed: {id_!r}: {why}" for id_, why in list(summary["failures"].items())[-3:]]
    if summary["replaced"]:
        lines.append(f"replaced values: {some_of([old['id'] for old in summary['replaced']])}")
    for target, state in summary["targets"].items():
        lines.append(f"{target}: {state['labels']} labels")
        if state["trend"]:
            steps = [f"{step['estimated_mae']:.3g} at {step['labels']}" for step in state["trend"]]
            earlier = steps[-2 :: -math.ceil(len(steps) / 5)] if len(steps) > 1 else []
            lines.append(f"  estimated error (MAE): {steps[-1]} labels")
            lines += [f"  before: {', '.join(earlier)}"] if earlier else []
        if state["best"]:
            lines.append(f"  best: {state['best']['value']:.6g}, of id {state['best']['id']!r}")
        lines.append(f"  {state['advice']}")
    return "\n".join(lines)


def _target_state(
    ledger: Ledger, target: str, targets: Sequence[str], goal: str | None
) -> dict[str, Any]:
    ids = ledger.labelled(target)
    count, error = (metric_name(name, target, targets) for name in ("n_labels", "estimated_mae"))
    estimates = {
        int(row[count]): row[error]
        for row in ledger.metrics.values()
        if math.isfinite(row.get(error, math.nan))
    }
    checks = [
        position + 1
        for position, id_ in enumerate(ids)
        if id_ in ledger.forecasts and ledger.forecasts[id_].target == target
    ]
    trusted_from, steady_from = (
        checks[count - 1] if len(checks) >= count else math.inf
        for count in (FEWEST_TO_TRUST, FEWEST_FORECASTS)
    )
    gain = _gain_per_doubling(estimates, steady_from)
    # Early estimates rise as they are calibrated, so they can show a gain but not the lack of one.
    if (
        gain is None
        and (early := _gain_per_doubling(estimates, trusted_from) or 0) >= WORTHWHILE_GAIN
    ):
        gain = early
    measured_at = max(estimates, default=None)
    helps, best = None if gain is None else gain >= WORTHWHILE_GAIN, None
    if goal and ids:
        at = int(np.argmax([direction(goal) * ledger.values[id_][target] for id_ in ids]))
        best = {"id": ids[at], "value": ledger.values[ids[at]][target]}
        since = sum(position > at + 1 for position in checks)
        helps = since < max(2 * FEWEST_TO_TRUST, len(checks) / 2)
        advice = f"The search has {'not ' * helps}stalled: {since} picks since the best."
    elif measured_at is None:
        advice = "No estimate yet: `ask` makes one once the first labels are in."
    elif measured_at < trusted_from:
        advice = f"This is the model's own opinion until {FEWEST_TO_TRUST} of its picks are in."
    elif gain is None:
        advice = "It is too early to tell whether more labels help."
    elif helps:
        advice = f"More labels still help: each doubling has lately taken {gain:.0%} off the error."
    else:
        advice = "More labels no longer help much: the error has stopped falling."
    return {
        "labels": len(ids),
        "estimated_mae": estimates.get(measured_at or 0),
        "estimated_at_labels": measured_at,
        "checked_forecasts": len(checks),
        "trend": [{"labels": n, "estimated_mae": mae} for n, mae in estimates.items()],
        "gain_per_doubling": gain,
        "more_labels_help": helps,
        "best": best,
        "advice": advice,
    }


def _gain_per_doubling(estimates: Mapping[int, float], fewest_labels: float) -> float | None:
    """1 - 2^slope, for the power law through the estimates of the last threefold growth."""
    last = max(estimates, default=0)
    start = max([fewest_labels, *(n for n in estimates if 3 * n <= last)])
    recent = {n: mae for n, mae in estimates.items() if n >= start and mae > 0}
    if len(recent) < 3 or last < LEAST_GROWTH * min(recent):
        return None
    slope = np.polyfit(np.log(list(recent)), np.log(list(recent.values())), 1)[0]
    return float(1 - 2**slope)
