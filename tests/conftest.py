import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FEWSIM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def reference():
    """`reference(name)` is the path of a reference file; without FEWSIM_DATA the test skips."""

    def path(name):
        if not os.environ.get("FEWSIM_DATA"):
            pytest.skip(f"needs {name}: set FEWSIM_DATA to the folder of reference data")
        return Path(os.environ["FEWSIM_DATA"]) / name

    return path
