"""Tables in Parquet files."""

from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from fewsim.arrays import Array
from fewsim.files.cells import TEXT
from fewsim.files.reading import MAX_TEXT_BYTES, check_limit, check_table_size
from fewsim.files.sheets import Sheet


def read_parquet(path: Path) -> Sheet:
    """The table, with columns of numbers as they are stored and any other as text."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    metadata = pq.read_metadata(path)
    check_table_size(metadata.num_rows, metadata.num_columns)
    groups = list(map(metadata.row_group, range(metadata.num_row_groups)))
    size = sum(group.total_byte_size for group in groups)
    check_limit(size, MAX_TEXT_BYTES, "bytes")
    # A text that many rows share is stored once, and stays so until its size is known.
    chunks = (group.column(at) for group in groups for at in range(group.num_columns))
    shared = {
        c.path_in_schema
        for c in chunks
        if c.physical_type == "BYTE_ARRAY" and c.has_dictionary_page
    }
    with closing(pq.ParquetFile(path, metadata=metadata, read_dictionary=shared)) as file:
        table = file.read()
    parts = (part for column in table.columns for part in column.chunks)
    characters = sum(_characters(part) for part in parts if pa.types.is_dictionary(part.type))
    check_limit(characters, MAX_TEXT_BYTES, "characters")
    header, columns = table.column_names, list(map(_cells, table.columns))
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        # pandas stores evenly spaced ids as a description, not as a column.
        if isinstance(index, dict) and str(index["name"]).casefold() == "id":
            header.append(index["name"])
            columns.append(index["start"] + index["step"] * np.arange(table.num_rows))
    return Sheet(header, columns, range(1, table.num_rows + 1))


def _characters(coded: Any) -> int:
    lengths = np.array([len(str(value)) for value in coded.dictionary.to_pylist()], dtype=np.int64)
    return int(lengths[np.from_dlpack(coded.indices.drop_null()).astype(np.intp)].sum())


def _cells(column: Any) -> Array:
    import pyarrow as pa

    if (
        pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    ) and not column.null_count:
        whole = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        return np.from_dlpack(whole)  # to_numpy imports pandas
    if pa.types.is_floating(column.type):
        return column.to_numpy()
    return np.array(["" if cell is None else str(cell) for cell in column.to_pylist()], dtype=TEXT)
