"""Tables in text files, with commas, semicolons or tabs."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from typing import TextIO

import numpy as np

from fewsim.errors import InputError
from fewsim.files import bulk
from fewsim.files.cells import MISSING
from fewsim.files.reading import MAX_ROWS, MAX_TABLE_CELLS, check_limit, text_blocks, with_encoding
from fewsim.files.sheets import Row, Sheet, find_header, gather

SEPARATORS = "\t;,"
BYTES_PER_THREAD = 2**20
BYTES_PER_COLUMN = 4000
"""A thread parses at least this much at a time, since each column of a block has a fixed cost."""


def read_delimited(path: Path, required: Sequence[str]) -> Sheet:
    """The table under the separator that gives the best header."""
    text = with_encoding(path, lambda encoding: _Text.surveyed(path, encoding))
    headers = {mark: find_header(text.rows(mark, strict=False), required) for mark in SEPARATORS}
    separator = max(headers, key=lambda separator: headers[separator][1])
    header_number = headers[separator][0]

    def by_cell(sample: bool = False) -> Sheet:
        return gather(text.rows(separator, strict=True), header_number, separator == ";", sample)

    def in_bulk() -> Sheet:
        sample = by_cell(sample=True)
        split = bulk.split_columns(sample)
        blocks = _blocks(text, separator, header_number, sample.notation.decimal, *split)
        return bulk.joined(sample, split, blocks, text.lines, by_cell)

    return bulk.quickest(path, in_bulk, by_cell)


@dataclass(frozen=True)
class _Text:
    """A file that is text from start to end, and is never in memory as a whole."""

    path: Path
    encoding: str
    lines: int
    ends_in_mid_line: bool

    @classmethod
    def surveyed(cls, path: Path, encoding: str) -> "_Text":
        counts: Counter[str] = Counter()
        block = ""
        for block in text_blocks(path, encoding):
            codes = np.frombuffer(block.encode(), np.uint8)
            for mark in filter(block.__contains__, "\r\n" + SEPARATORS):
                counts[mark] += int(np.count_nonzero(codes == ord(mark)))
        line_ends = max(counts["\r"], counts["\n"])
        check_limit(line_ends - 1, 2 * MAX_ROWS, "lines")
        check_limit(max(counts[mark] for mark in SEPARATORS), MAX_TABLE_CELLS, "cells")
        return cls(path.absolute(), encoding, line_ends + 1, block[-1:] not in "\r\n")

    def rows(self, separator: str, strict: bool) -> Iterator[Row]:
        number = 0
        last_lengths: deque[int] = deque([0, 0, 0], maxlen=3)
        try:
            with self._open() as file:
                for number, cells in enumerate(_cells(file, separator, strict), 1):
                    last_lengths.append(len(cells))
                    yield number, cells
        except csv.Error as error:
            if strict:
                raise InputError(f"row {number + 1} has a stray quotation mark ({error})") from None
        if strict and self.ends_in_mid_line and last_lengths[2] < min(islice(last_lengths, 2)):
            raise InputError(f"the file seems cut off in row {number}; complete or delete that row")

    def pieces(self, separator: str, skipped_rows: int, characters: int) -> Iterator[bytes]:
        """The further rows in UTF-8, in pieces in which each line is a row."""
        inside = rf"[^{separator}\r\n]"
        quoted_cell = re.compile(rf'"(?<!{inside}")[^"\r\n]*(?:""[^"\r\n]*)*"(?!{inside})')
        with self._open() as file:
            deque(islice(_cells(file, separator, strict=True), skipped_rows), maxlen=0)
            while text := file.read(characters) + file.readline():
                if '"' in text and '"' in quoted_cell.sub("", text):
                    raise bulk.Irregular
                if text[0] == "\ufeff":  # Arrow would drop it.
                    raise bulk.Irregular
                yield text.encode()

    def _open(self) -> TextIO:
        return self.path.open(encoding=self.encoding, newline="")


def _cells(file: TextIO, separator: str, strict: bool) -> Iterator[list[str]]:
    return csv.reader(file, delimiter=separator, skipinitialspace=True, strict=strict)


def _blocks(
    text: _Text, separator: str, number: int, decimal: str, numeric: list[int], textual: list[int]
) -> Iterator[bulk.Block]:
    """The rows after the one with this number, parsed by Arrow."""
    import pyarrow as pa
    import pyarrow.csv as arrow

    types = dict.fromkeys(numeric, pa.float64()) | dict.fromkeys(textual, pa.string())
    size = max(BYTES_PER_THREAD, BYTES_PER_COLUMN * len(types))
    layout = arrow.ReadOptions(column_names=list(map(str, range(len(types)))), block_size=size)
    parsing = arrow.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    conversion = arrow.ConvertOptions(
        column_types={str(at): kind for at, kind in types.items()},
        null_values=["NaN", *MISSING, *map(str.upper, MISSING)],
        decimal_point=decimal,
    )
    for piece in text.pieces(separator, number, 4 * size - size // 4):
        try:
            table = arrow.read_csv(pa.py_buffer(piece), layout, parsing, conversion)
        except pa.ArrowInvalid:
            raise bulk.Irregular from None
        batches = table.select(numeric).to_batches()
        tensors = (batch.to_tensor(null_to_nan=True, row_major=False) for batch in batches)
        values = np.hstack([tensor.to_numpy().T for tensor in tensors])
        texts = [table[at].to_pylist() for at in textual]
        numbers = list(range(number + 1, number + 1 + len(table)))
        number += len(table)
        missing = np.isnan(values)
        if missing.any() and missing.sum() != sum(table[at].null_count for at in numeric):
            raise bulk.Irregular  # Arrow takes more words for NaN than Python does.
        if missing.all(axis=0).any():
            filled = [bool(line.strip(separator.encode())) for line in piece.splitlines()]
            numbers, *texts = (list(compress(column, filled)) for column in (numbers, *texts))
            values = values[:, filled]
        yield numbers, values, texts
