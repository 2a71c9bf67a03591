"""Results and ids as a user hands them over."""

import logging
import math
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

from fewsim.campaign.ledger import Ledger
from fewsim.errors import InputError, some_of
from fewsim.files.sheets import column_key
from fewsim.files.structures import file_name
from fewsim.files.tables import Table, read_table
from fewsim.learning.contracts import Result

NO_VALUE = "its result was empty"
_FILE_SUFFIX = re.compile(r"\.(npy|txt|csv|json|h5|mat|png|tiff?)$", re.IGNORECASE)

log = logging.getLogger(__name__)


def read_results(path: Path, targets: Sequence[str], ids: Collection[str]) -> list[Result]:
    """A result for each row of a table of `id` and targets, of which one column is enough."""
    table = read_table(path, required=["id", *targets] if len(targets) == 1 else ["id"])
    if not any(map(table.find, targets)):
        present = some_of(table.columns, 30)
        raise InputError(f"{path}: there is no column {some_of(targets)} among {present}")
    if absent := [name for name in targets if not table.find(name)]:
        log.warning("%s has no column %s", path, some_of(absent))
    return table_results(table, targets, ids)


def table_results(table: Table, targets: Sequence[str], ids: Collection[str]) -> list[Result]:
    """A row without a value is a failure, whose reason may stand in a column `error`."""
    columns = {name: table.numbers(name).tolist() for name in targets if table.find(name)}
    reasons = table.text("error") if table.find("error") else [""] * len(table)
    results = []
    for row, id_ in enumerate(_pool_ids(table, ids)):
        values = {name: cells[row] for name, cells in columns.items() if not math.isnan(cells[row])}
        for name, value in values.items():
            if math.isinf(value):
                raise InputError(f"{table.locate(row, name)} is infinite; a failure is left empty")
        results.append(Result(id_, values, None if values else reasons[row] or NO_VALUE))
    return results


def mapping_results(
    given: Mapping[Any, Any], targets: Sequence[str], ids: Collection[str]
) -> list[Result]:
    """For each id a number, numbers by name, or None or NaN for a failure."""
    if unknown := [id_ for id_ in map(str, given) if id_ not in ids]:
        raise InputError(f"the pool has no id {some_of(unknown)}")
    spelling = {column_key(target): target for target in targets}
    results = []
    for id_, answer in given.items():
        if hasattr(answer, "items"):
            named = {spelling.get(column_key(str(key))): cell for key, cell in answer.items()}
        else:
            named = {targets[0]: answer} if len(targets) == 1 or answer is None else {None: answer}
        if named.keys() == {None}:
            raise InputError(f"id {id_!r} needs its values by name: {some_of(targets)}")
        numbers = {name: _number(id_, cell) for name, cell in named.items() if name}
        values = {name: value for name, value in numbers.items() if not math.isnan(value)}
        results.append(Result(str(id_), values, None if values else NO_VALUE))
    return results


def selected_ids(which: str | Path | Sequence[str], ledger: Ledger) -> list[str]:
    """The ids that `pending`, `failed`, a table with `id`, or a list (in text: a,b) stands for."""
    if not isinstance(which, str | Path):
        return list(map(str, which))
    states: dict[str, Collection[str]] = {"pending": ledger.pending, "failed": ledger.failures}
    which = str(which)
    if which not in states and which in ledger.round_of:
        return [which]
    if which not in states and "," not in which and Path(which).is_file():
        return read_table(which, required=["id"]).ids
    words = (word.strip() for word in which.removeprefix("[").removesuffix("]").split(","))
    return [id_ for word in words for id_ in states.get(word, [word])]


def _number(id_: object, cell: Any) -> float:
    try:
        if not math.isinf(value := math.nan if cell is None else float(cell)):
            return value
    except (TypeError, ValueError):
        pass
    raise InputError(f"id {id_!r} has the value {cell!r}; give a number, or None for a failure")


def _pool_ids(table: Table, ids: Collection[str]) -> list[str]:
    """The table's ids, of which any may be the name of its structure's file."""
    strangers = [id_ for id_ in table.ids if id_ not in ids]
    if not strangers:
        return table.ids
    names = {normalize("NFC", id_): id_ for id_ in ids}  # macOS takes file names' accents apart
    if any("~" in stranger for stranger in strangers):
        names |= {file_name(id_): id_ for id_ in ids}
    meant = {}
    for stranger in strangers:
        name = normalize("NFC", stranger)
        meant[stranger] = names.get(name) or names.get(_FILE_SUFFIX.sub("", name))
    if unknown := [stranger for stranger, id_ in meant.items() if id_ is None]:
        where = table.locate(table.ids.index(unknown[0]), "id")
        raise InputError(
            f"{where}: the pool has no id {some_of(unknown)}; its ids are text, such as "
            f"{next(iter(ids))!r}, and must be spelled as `ask` gave them"
        )
    return [meant.get(id_) or id_ for id_ in table.ids]
