"""Other programs that do fewsim's jobs. They run in their own interpreters; see peer.py."""

from collections.abc import Callable, Iterator
from typing import Any

Settings = Iterator[tuple[str, Callable[[], Any]]]
