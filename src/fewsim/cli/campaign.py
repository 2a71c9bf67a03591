"""A campaign on a user's own pool. The commands of the same names are thin wrappers of it.

campaign = Campaign.create("outputs/mine", target="c11", structures="images")
for _ in range(5):
    ids = campaign.ask(10)
    campaign.tell({id_: my_simulator(campaign[id_]) for id_ in ids})
columns = campaign.predict(structures="new images")
"""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace as with_fields
from pathlib import Path
from typing import Any

import numpy as np

from fewsim.arrays import Array
from fewsim.campaign.copies import check_symmetry
from fewsim.campaign.folder import INPUTS, RunFolder
from fewsim.campaign.ledger import one_for_each_id
from fewsim.campaign.results import mapping_results, read_results, selected_ids
from fewsim.campaign.status import summarise
from fewsim.campaign.stock import new_rows, read_stock, write_stock
from fewsim.cli import stored
from fewsim.cli.choices import GROUPS, choose
from fewsim.cli.config import build, say_reading
from fewsim.cli.extensions import make_importable
from fewsim.cli.sources import Data, given_pool
from fewsim.errors import InputError
from fewsim.files.sheets import column_key
from fewsim.learning.contracts import Logger, Oracle, Result
from fewsim.learning.goal import direction
from fewsim.learning.learner import Learner
from fewsim.learning.pool import Pool
from fewsim.learning.schedule import Schedule
from fewsim.options import whole_number

Results = Path | str | Mapping[Any, Any]
"""A table's path; or for each id a number, numbers by name, or None for a failure."""

log = logging.getLogger(__name__)


class Campaign:
    """The campaign in a folder. Any number of processes may have it open at once."""

    def __init__(self, path: Path | str, device: str = "auto") -> None:
        self.folder, self.device = RunFolder.existing(Path(path)), device
        config = self.folder.read_config()
        if not RunFolder.is_campaign(self.folder.path):
            raise InputError(
                f"{path} holds a benchmark, whose labels come from `fewsim run`; start a campaign "
                "with `fewsim init`"
            )
        self.targets: list[str] = config["targets"]
        self.goal: str | None = config["goal"]
        self._loaded: dict[str, Any] = {}

    @classmethod
    def create(
        cls,
        path: Path | str,
        target: str | Sequence[str],
        structures: Data = None,
        table: Data = None,
        labels: Results | None = None,
        *,
        exclude: Sequence[str] = (),
        goal: str | None = None,
        initial: int = 10,
        seed: int = 0,
        symmetry: Sequence[str] | None = None,
        options: Sequence[str] = (),
        config_dir: Path | str | None = None,
    ) -> "Campaign":
        """Start a campaign. conf/init.yaml explains the arguments.

        Args:
            options: Overrides of the features, model and sampler, such as "model=mlp".
            config_dir: A folder with your own classes and their YAML files.
        """
        path, targets = Path(path), _checked_targets(target)
        _refuse_started(path)
        initial = whole_number("initial", initial, least=1)
        seed = whole_number("seed", seed, least=0)
        check_symmetry(symmetry or ())
        if goal is not None:
            direction(goal)
        pool, known = given_pool(structures, table, targets, exclude)
        known = _with_labels(known, labels, targets, pool)
        config = choose(pool, targets, options, goal, config_dir)
        config["choices"] |= {"experiment": None, "dataset": "campaign"}
        config |= {"target": targets[0], "targets": targets, "goal": goal}
        config |= {"seed": seed, "initial": initial}
        config |= {} if symmetry is None else {"symmetry": list(symmetry)}
        config |= {"config_dir": str(Path(config_dir).absolute())} if config_dir else {}
        config["data"] = {"rows": len(pool), "test_rows": 0, "target_std": None, "checksums": {}}
        config["data"]["columns"] = pool.columns and list(pool.columns)
        make_importable(config)
        featuriser, model, sampler = (build(config[group]) for group in GROUPS)
        if model.wants_hidden_labels or sampler.wants_hidden_labels:
            raise InputError("this model or sampler needs every label at the start; choose another")
        say_reading(featuriser)
        inputs = featuriser.fit_transform(pool)
        model.check(inputs.values)
        folder = RunFolder(path)
        with folder.only_run():
            _refuse_started(path)
            write_stock(folder, [pool.values], inputs, featuriser, seed, config["symmetry"])
            folder.write_config(config)
        campaign = cls(path)
        campaign._record(known)
        return campaign

    def add(
        self,
        structures: Data = None,
        table: Data = None,
        labels: Results | None = None,
        prefix: str = "",
    ) -> list[str]:
        """Add to the pool, with `prefix` before each id. Returns the ids that are new."""
        with self.folder.only_run():
            config, stock = self.folder.read_config(), self.pool
            if (stock.columns is None) != (table is None):
                raise InputError(f"this pool takes {'table' if stock.columns else 'structures'}=…")
            more, known = given_pool(structures, table, self.targets, columns=stock.columns)
            known = _with_labels(known, labels, self.targets, more)
            more = with_fields(more, ids=[prefix + id_ for id_ in more.ids])
            known = [with_fields(result, id=prefix + result.id) for result in known]
            self.folder.ledger.news(known)
            fresh = more.take(new_rows(stock, more))
            if len(fresh):
                featuriser = stored.fitted_featuriser(self.folder, config)
                old = self.folder.read_inputs().inputs
                values = np.concatenate([old.values, featuriser.transform(fresh).values])
                inputs = Pool([*old.ids, *fresh.ids], values, old.columns)
                parts = [stock.values, fresh.values]
                write_stock(
                    self.folder, parts, inputs, featuriser, config["seed"], config["symmetry"]
                )
            config["data"]["rows"] = len(stock) + len(fresh)
            self.folder.write_config(config)
        self._record(known)
        return list(fresh.ids)

    @property
    def pool(self) -> Pool:
        """The structures, or the table's features, as they were given."""
        return self._once("pool", lambda: read_stock(self.folder))

    def __getitem__(self, id_: str) -> Array:
        """One structure or row."""
        return np.array(self.pool.values[self.pool.rows([id_])[0]])

    def ask(self, n: int = 10) -> list[str]:
        """The next n ids to simulate, or as many as are left. They become pending."""
        n = whole_number("n", n, least=1)
        learner = self._learner()
        self._measure(learner)
        if len(ids := learner.ask(n)) < n:
            log.warning("The pool has %s left to ask for", f"only {len(ids)}" if ids else "nothing")
        self._write_views()
        return ids

    def retry(self, which: Path | str | Sequence[str] = "failed") -> list[str]:
        """Ask again for `failed` or `pending` ids, for these ids, or for those in a table."""
        with self.folder.ledger.transaction():
            ids = list(dict.fromkeys(selected_ids(which, self.folder.ledger)))
            self.folder.ledger.record_retry(ids)
        return ids

    def release(self, which: Path | str | Sequence[str] = "pending") -> list[str]:
        """Put such ids back among the candidates, to be asked for when they are the best."""
        with self.folder.ledger.transaction():
            ids = list(dict.fromkeys(selected_ids(which, self.folder.ledger)))
            self.folder.ledger.record_release(ids)
        return ids

    def tell(self, results: Results, replace: bool = False) -> list[Result]:
        """Record all of these results or none. Returns those that were not known already."""
        ids = self._once("ids", lambda: dict.fromkeys(self.folder.read_ids()))
        return self._record(_results(results, self.targets, ids), replace)

    def status(self) -> dict[str, Any]:
        """What `fewsim status format=json` prints."""
        return summarise(self.folder)

    def predict(
        self, structures: Data = None, table: Data = None, target: str | None = None
    ) -> dict[str, Array]:
        """The columns that `fewsim predict` writes; without structures or a table, for the pool."""
        learner = self._learner()
        columns = stored.predictions(learner, structures, table, target)
        with suppress(OSError):  # a copy of the folder may be read-only
            if self._measure(learner):
                self.folder.write_views()
        return columns

    def run(
        self,
        oracle: Oracle,
        budget: int,
        batch: int = 5,
        stop_error: float | None = None,
        stop_seconds: float | None = None,
        logger: Logger | None = None,
    ) -> None:
        """Ask, simulate and tell until `budget` ids have labels, beginning with those pending."""
        from fewsim.learning.loop import logging_to, run_loop
        from fewsim.learning.metrics import Evaluation

        learner = self._learner()
        schedule = Schedule(learner.initial, batch, budget, stop_error, stop_seconds)
        with (
            self.folder.only_run(),
            logging_to(logger, self.folder.path, self.folder.read_config()),
        ):
            run_loop(learner, self.pool, oracle, schedule, Evaluation(goal=self.goal), logger)

    def _learner(self) -> Learner:
        self.folder.ledger.refresh()
        return self._once("learner", lambda: stored.stored_learner(self.folder, self.device))

    def _measure(self, learner: Learner) -> bool:
        if learner.count() < learner.initial / 2:
            return False
        from fewsim.learning.loop import record_progress
        from fewsim.learning.metrics import Evaluation

        if measured := record_progress(learner, Evaluation(goal=self.goal)) is not None:
            self.folder.write_examples(self.pool, learner.target)
        return measured

    def _record(self, results: Sequence[Result], replace: bool = False) -> list[Result]:
        news = self.folder.ledger.record_results(results, replace)
        self._write_views()
        return news

    def _write_views(self) -> None:
        try:
            self.folder.write_views()
        except OSError as error:  # the ledger has it all, and the user must not think otherwise
            log.warning("Recorded, but the CSV files are not up to date: %s", error)

    def _once(self, name: str, load: Any) -> Any:
        """`load()`, kept until the pool grows."""
        file = (self.folder.path / INPUTS).stat()
        if self._loaded.get("stamp") != (stamp := (file.st_mtime_ns, file.st_size)):
            self._loaded = {"stamp": stamp}
        if name not in self._loaded:
            self._loaded[name] = load()
        return self._loaded[name]


def _refuse_started(path: Path) -> None:
    if RunFolder.is_run(path):
        raise InputError(
            f"{path} is started already; choose another dir, or extend it with add=true"
        )


def _checked_targets(target: str | Sequence[str]) -> list[str]:
    targets = [name.strip() for name in ([target] if isinstance(target, str) else target)]
    keys = [column_key(name) for name in targets]
    if not keys or {"", "id", "round"} & set(keys) or len(set(keys)) < len(keys):
        raise InputError(f"target needs distinct names other than id and round, not {target!r}")
    return targets


def _results(given: Results, targets: Sequence[str], ids: Mapping[str, None]) -> list[Result]:
    if isinstance(given, Path | str):
        return read_results(Path(given), targets, ids)
    if not hasattr(given, "items"):
        raise InputError("give results as a table's path, or as a mapping from ids to values")
    return mapping_results(dict(given.items()), targets, ids)


def _with_labels(
    known: list[Result], labels: Results | None, targets: Sequence[str], pool: Pool
) -> list[Result]:
    """The labels that come with a pool. There, an empty cell is no failure: it is not known yet."""
    if labels is not None:
        known = [*known, *_results(labels, targets, dict.fromkeys(pool.ids))]
    return one_for_each_id([result for result in known if result.values])
