"""`fewsim report`."""

from itertools import groupby

from omegaconf import DictConfig

from fewsim.cli.config import plain
from fewsim.reporting.report import write_report


def execute(composed: DictConfig) -> None:
    """Write the report; print a table for each study, and then the page's path."""
    config = plain(composed)
    report = write_report(config["dir"], config["metric"])
    for name, group in groupby(report.outcomes, key=lambda outcome: outcome.study.name):
        outcomes = list(group)
        rows = [["sampler", "seeds", "labels", outcomes[0].metric_title, "saving (95% interval)"]]
        rows += [
            [o.series.sampler, o.seeds_text, str(o.n_labels), o.final_text, o.saving_text]
            for o in outcomes
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        print(name, *lines, sep="\n  ", end="\n\n")
    print(report.page)
