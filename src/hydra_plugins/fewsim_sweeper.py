"""fewsim's sweeper. Hydra looks for plugins in this namespace only, and at every start."""

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser


class FewsimSweeper(BasicSweeper):
    """Hydra's grid of jobs, launched by `fewsim.cli.sweep`."""

    def sweep(self, arguments: list[str]) -> None:
        from fewsim.cli.sweep import sweep

        assert self.hydra_context and self.config and self.launcher
        loader = self.hydra_context.config_loader
        overrides = OverridesParser.create(loader).parse_overrides(self._parse_config() + arguments)
        (grid,) = self.split_arguments(overrides, max_batch_size=None)
        swept = [item.key_or_group for item in overrides if item.is_sweep_override()]
        sweep(self.config, loader, self.launcher, grid, swept)
