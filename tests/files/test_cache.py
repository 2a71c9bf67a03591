from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fewsim.files.cache import CachedOracle, cache_folder, cached_features, cached_pool
from fewsim.learning.contracts import Featuriser, Generator, Oracle, Result
from fewsim.learning.pool import Pool

POOL = Pool(["a", "b", "c"], np.arange(12.0).reshape(3, 2, 2))
CALLS = []


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWSIM_CACHE", str(tmp_path))
    CALLS.clear()


@dataclass
class Noise(Generator):
    revision: ClassVar[int | None] = 1
    side: int = 2

    def generate(self, n, seed):
        CALLS.append(seed)
        return Pool.numbered(np.random.default_rng(seed).random((n, self.side, self.side)))


@dataclass
class Centred(Featuriser):
    revision: ClassVar[int | None] = 1

    def fit_transform(self, pool):
        CALLS.append(len(pool))
        self.state = {"mean": pool.values.mean(axis=0)}
        return self.transform(pool)

    def transform(self, pool):
        return Pool(pool.ids, pool.values - self.state["mean"])


@dataclass
class Sum(Oracle):
    revision: ClassVar[int | None] = 1
    fails: str = ""

    def label(self, pool):
        for id_, structure in zip(pool.ids, pool.values, strict=True):
            CALLS.append(id_)
            failed = id_ == self.fails
            yield Result(id_, error="no") if failed else Result(id_, {"y": structure.sum() / 7})


def labels(oracle, pool):
    return {result.id: result.values.get("y") for result in CachedOracle(oracle).label(pool)}


def test_a_pool_is_generated_once_even_by_jobs_that_start_together():
    with ThreadPoolExecutor(4) as jobs:
        pools = list(jobs.map(lambda _: cached_pool(Noise(), 3, 0), range(4)))
    assert CALLS == [0]
    assert {pool.checksum for pool in pools} == {Noise().generate(3, 0).checksum}


def test_options_count_seed_and_revision_make_the_key(monkeypatch):
    for generator, n, seed in [(Noise(), 3, 0), (Noise(3), 3, 0), (Noise(), 4, 0), (Noise(), 3, 1)]:
        cached_pool(generator, n, seed)
    monkeypatch.setattr(Noise, "revision", 2)
    cached_pool(Noise(), 3, 0)
    assert len(CALLS) == 5


def test_a_subclass_without_its_own_revision_is_not_cached():
    class Mine(Noise):
        pass

    cached_pool(Mine(), 3, 0)
    cached_pool(Mine(), 3, 0)
    assert len(CALLS) == 2


def test_cached_features_leave_the_featuriser_fitted():
    first, featuriser = cached_features(Centred(), POOL), Centred()
    assert cached_features(featuriser, POOL).checksum == first.checksum
    assert_array_equal(featuriser.transform(POOL).values, first.values)
    cached_features(Centred(), POOL.take(np.arange(2)))
    assert CALLS == [3, 2]


def test_labels_are_kept_by_content_and_failures_are_tried_again():
    assert labels(Sum("b"), POOL) == {"a": 6 / 7, "b": None, "c": 38 / 7}
    assert labels(Sum("b"), Pool("xyz", POOL.values)) == {"x": 6 / 7, "y": 22 / 7, "z": 38 / 7}
    assert CALLS == ["a", "b", "c", "y"]


def test_a_killed_job_loses_no_label_and_its_torn_line_is_ignored():
    results = CachedOracle(Sum()).label(POOL)
    next(results)
    results.close()
    [path] = cache_folder("labels").glob("*/*.jsonl")
    path.write_text(path.read_text() + '["torn')
    assert labels(Sum(), POOL) == {"a": 6 / 7, "b": 22 / 7, "c": 38 / 7}
    assert CALLS == ["a", "b", "c"]


def test_a_label_is_on_disk_at_once_and_a_line_is_read_when_it_is_complete():
    results, other = CachedOracle(Sum()).label(POOL), CachedOracle(Sum())
    next(results)
    [path] = cache_folder("labels").glob("*/*.jsonl")
    line = path.read_text()
    results.close()
    path.write_text(line[:20])
    list(other.label(POOL.take(np.array([1]))))
    path.write_text(line)
    assert [result.values["y"] for result in other.label(POOL)] == [6 / 7, 22 / 7, 38 / 7]
    assert CALLS == ["a", "b", "c"]
