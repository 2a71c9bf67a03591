"""Generated pools, features and labels, kept by their parameters and content.

Jobs of one sweep build each entry once, under a lock. Deleting the cache costs only time.
"""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path

from fewsim.arrays import Array, State
from fewsim.files.archive import load_pool, save_pool
from fewsim.files.atomic import atomic_path
from fewsim.learning.contracts import Cacheable, Featuriser, Generator, Oracle, Result
from fewsim.learning.pool import Pool

KEY_LENGTH = 32


def cache_folder(*parts: str) -> Path:
    """A folder under FEWSIM_CACHE, or else under the user's cache."""
    folder = Path(os.environ.get("FEWSIM_CACHE") or user_cache_path("fewsim")).joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached_pool(generator: Generator, n: int, seed: int) -> Pool:
    """`generator.generate(n, seed)`, computed once."""
    return _once("pools", generator, (n, seed), lambda: (generator.generate(n, seed), {}))[0]


def write_generated(generator: Generator, n: int, seed: int, path: Path) -> None:
    """Save `cached_pool` as this .npz file; a pool in the cache is not packed again."""
    pool = cached_pool(generator, n, seed)
    if not _is_cacheable(generator):
        return save_pool(path, pool)
    with atomic_path(path) as draft:
        shutil.copyfile(_entry("pools", generator, (n, seed)), draft)


def cached_features(featuriser: Featuriser, pool: Pool) -> Pool:
    """`featuriser.fit_transform(pool)`, computed once; the featuriser is left fitted."""
    inputs, featuriser.state = _once(
        "features",
        featuriser,
        pool.checksum,
        lambda: (featuriser.fit_transform(pool), featuriser.state),
    )
    return inputs


class CachedOracle(Oracle):
    """An oracle that simulates no structure twice. Failures are tried again.

    Each process appends to a file of its own, a line per label, so a killed job loses none.
    """

    def __init__(self, oracle: Oracle) -> None:
        self.oracle = oracle
        self._lines: dict[bytes, bytes] = {}
        self._bytes_read: dict[Path, int] = {}
        self._file_name = f"{uuid.uuid4().hex}.jsonl"

    def label(self, pool: Pool) -> Iterator[Result]:
        if not _is_cacheable(self.oracle):
            yield from self.oracle.label(pool)
            return
        folder = cache_folder("labels", _key(self.oracle))
        key_of = dict(zip(pool.ids, map(_content_key, pool.values), strict=True))
        # Only jobs that want the very same structures wait for each other.
        request = hashlib.sha256("".join(key_of.values()).encode()).hexdigest()[:3]
        with FileLock(folder / f"{request}.lock"):
            self._read_new_lines(folder)
            missing = []
            for row, (id_, key) in enumerate(key_of.items()):
                if known := self._lines.get(key.encode()):
                    _, values, seconds = json.loads(known)
                    yield Result(id_, values, seconds=seconds)
                else:
                    missing.append(row)
            if not missing:
                return
            todo = pool if len(missing) == len(pool) else pool.take(np.array(missing))
            with (folder / self._file_name).open("a") as file:
                for result in self.oracle.label(todo):
                    if result.error is None:
                        line = json.dumps([key_of[result.id], result.values, result.seconds])
                        print(line, file=file, flush=True)
                    yield result

    def _read_new_lines(self, folder: Path) -> None:
        """File each line under the key that it starts with. Only those asked for are parsed."""
        for path in folder.glob("*.jsonl"):
            with path.open("rb") as file:
                file.seek(self._bytes_read.setdefault(path, 0))
                text = file.read()
            self._bytes_read[path] += text.rfind(b"\n") + 1
            self._lines.update((line[2 : 2 + KEY_LENGTH], line) for line in text.split(b"\n")[:-1])


def _once(
    kind: str, step: Cacheable, arguments: object, build: Callable[[], tuple[Pool, State]]
) -> tuple[Pool, State]:
    if not _is_cacheable(step):
        return build()
    path = _entry(kind, step, arguments)
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            return load_pool(path)
        pool, state = build()
        save_pool(path, pool, state)
        return pool, state


def _entry(kind: str, step: Cacheable, arguments: object) -> Path:
    return cache_folder(kind) / f"{_key(step, arguments)}.npz"


def _is_cacheable(step: Cacheable) -> bool:
    """A subclass does not inherit a revision: its code may change without notice."""
    return vars(type(step)).get("revision") is not None


def _key(step: Cacheable, arguments: object = None) -> str:
    identity = repr((type(step).__module__, step, step.revision, arguments))
    return f"{type(step).__name__}-{hashlib.sha256(identity.encode()).hexdigest()[:20]}"


def _content_key(structure: Array) -> str:
    layout = f"{structure.shape}{structure.dtype.str}".encode()
    return hashlib.sha256(layout + structure.tobytes()).hexdigest()[:KEY_LENGTH]
