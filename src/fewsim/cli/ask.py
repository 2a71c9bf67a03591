"""`fewsim ask`."""

from pathlib import Path

from omegaconf import DictConfig

from fewsim.campaign.exchange import INPUT_FORMATS, write_input
from fewsim.cli.campaign import Campaign
from fewsim.cli.config import plain
from fewsim.errors import InputError
from fewsim.files.structures import file_name, write_structures
from fewsim.files.writers import csv_text, write_csv
from fewsim.learning.pool import Pool
from fewsim.options import choice


def execute(composed: DictConfig) -> None:
    """Print the next ids, and write them or their structures to `out`."""
    config = plain(composed)
    campaign = Campaign(config["dir"], config["device"])
    out = config["out"] and Path(config["out"])
    suffix = choice("format", config["format"], *INPUT_FORMATS)
    if out:
        campaign.folder.refuse_as_output(out)
        is_file = out.suffix.lower() in (".csv", ".npz")
        if is_file == out.is_dir() and out.exists():
            raise InputError(f"out must name a folder, an .npz or a .csv file, not {str(out)!r}")
        (out.parent if is_file else out).mkdir(parents=True, exist_ok=True)
    ids = campaign.retry(config["retry"]) if config["retry"] else campaign.ask(config["n"])
    print(csv_text([id_] for id_ in ["id", *ids]), end="", flush=True)
    if out:
        _write(campaign.pool, ids, out, suffix)


def _write(pool: Pool, ids: list[str], out: Path, suffix: str) -> None:
    if out.suffix.lower() == ".npz":
        write_structures(pool.take(pool.rows(ids)), out)
    elif out.suffix.lower() == ".csv":
        cells = pool.values[pool.rows(ids)].tolist() if pool.columns else [[]] * len(ids)
        rows = ([id_, *row] for id_, row in zip(ids, cells, strict=True))
        write_csv(out, ["id", *(pool.columns or ())], rows)
    else:
        for id_ in ids:
            write_input(out / f"{file_name(id_)}.{suffix}", pool.take(pool.rows([id_])))
