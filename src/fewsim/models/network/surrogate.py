"""Networks behind the surrogate contract."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from fewsim.arrays import Array, Floats, State
from fewsim.devices import resolve_device
from fewsim.errors import InputError
from fewsim.learning.contracts import Labels, Surrogate
from fewsim.learning.posterior import AffineLink, Posterior, row_products
from fewsim.models.network.backbones import MLP, Backbone, Shape
from fewsim.models.network.clipped import ClippedMaximum
from fewsim.models.network.kernel import InvariantProcess
from fewsim.models.network.last_layer import (
    ExactLastLayer,
    FullCovarianceLastLayer,
    LastLayer,
    MeanFieldLastLayer,
)
from fewsim.models.network.network import Augmentation, Network
from fewsim.models.network.recipe import Recipe
from fewsim.models.network.scaling import Scaling, require_finite
from fewsim.options import choice, flag, number, whole_number

BLOCK_ROWS, BLOCK_VALUES = 1024, 2**22
"""At most so many rows, and values, are standardised and sent to the device at once."""
VARIATIONAL = {"mean_field": MeanFieldLastLayer, "full_covariance": FullCovarianceLastLayer}

log = logging.getLogger(__name__)


@dataclass(kw_only=True, eq=False)
class NetworkSurrogate(Recipe, Surrogate):
    """Networks with Bayesian last layers, trained from scratch at every fit as `Recipe` says.

    The covariance is the mean of the members' last-layer covariances, plus the spread of the
    predictions over the members and their dropout masks. Where a Gaussian process joins them,
    the covariance is the process's.

    Attributes:
        backbone: The architecture.
        augmentation: Applied to every row of every batch.
        last_layer: "exact", "mean_field" or "full_covariance".
        kl_reduction: "mean" or "sum", for the last two.
        scale_target: Whether the target is standardised with the labelled rows.
        parts: For a target that may be max(0, parts): gives the parts (m, k) of the labels, NaN
            where unknown, which become the network's outputs. If k is 0 and the least label is
            0, there is one output and the zeros are censored; otherwise the target is as it is.
        process_share: The share in the prediction of a Gaussian process on an MLP's inputs, with
            its symmetries. The networks fill in the latents that the labels leave open.
        members: The number of networks, each with its own start and batches.
        dropout: The probability of dropping a unit, in training and in prediction.
        dropout_masks: How many masks each member draws for its predictions.
        device: "auto", "cpu", "cuda" or "cuda:N".
        threads: CPU threads; None leaves torch's setting.
    """

    backbone: Backbone = field(default_factory=MLP)
    augmentation: Augmentation | None = None
    last_layer: str = "exact"
    kl_reduction: str = "mean"
    scale_target: bool = True
    parts: Callable[[Labels], Floats] | None = None
    process_share: float = 0.0
    members: int = 1
    dropout: float = 0.0
    dropout_masks: int = 32
    device: str = "auto"
    threads: int | None = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        choice("last_layer", self.last_layer, "exact", *VARIATIONAL)
        choice("kl_reduction", self.kl_reduction, "mean", "sum")
        self.scale_target = flag("scale_target", self.scale_target)
        self.members = whole_number("members", self.members, least=1)
        self.dropout_masks = whole_number("dropout_masks", self.dropout_masks, least=1)
        if self.threads is not None:
            self.threads = whole_number("threads", self.threads, least=1)
        self.dropout = number("dropout", self.dropout, least=0, below=1)
        self.process_share = number("process_share", self.process_share, 0, 1)
        if self.process_share and not isinstance(self.backbone, MLP):
            raise InputError("process_share must be 0 unless the backbone is an MLP")
        if not (self.parts is None or callable(self.parts)):
            raise InputError(f"parts must be a function of the labels or null, not {self.parts!r}")
        self._device = resolve_device(self.device)
        self._networks = nn.ModuleList()
        self._link: AffineLink | ClippedMaximum = AffineLink()

    def check(self, inputs: Array) -> None:
        self.backbone.check(inputs.shape[1:])
        if self.augmentation:
            self.augmentation.check(inputs.shape[1:])
        if inputs.dtype.kind not in "biuf":
            raise InputError(f"a network's inputs must be real numbers, not {inputs.dtype}")
        require_finite(inputs)

    def fit(self, inputs: Array, labels: Labels, rng: np.random.Generator) -> None:
        # Lightning takes seconds to import, and a restored model does not need it.
        from fewsim.models.network.module import NetworkModule
        from fewsim.models.network.trainer import train

        self._adopt(inputs, labels)
        self._scaling = self.backbone.scaling(inputs)
        standard = self._standardised(inputs[labels.rows])
        targets = torch.tensor(self._choose_link(labels)).to(standard)
        networks, latents = [], []
        for weights_seed, batches_seed in rng.integers(2**63, size=(self.members, 2)).tolist():
            with self._repeatable(weights_seed):
                module = NetworkModule(self._new_network(), self, standard, targets, batches_seed)
                train(module)
            log.debug("Training errors of the latent: %s", module.training_errors)
            if not math.isfinite(module.training_errors["mse"]):
                raise InputError("training diverged: lower learning_rate, or set scale_target=true")
            networks.append(module.network)
            latents.append(module.latents.cpu().numpy().reshape(len(labels), -1))
        self._join_process(inputs[labels.rows], np.mean(latents, axis=0))
        self._networks = nn.ModuleList(networks)

    def posterior(self, inputs: Array) -> Posterior:
        if not self._networks:
            raise InputError("the network must be fitted before it can predict")
        if inputs.shape[1:] != self._shape:
            raise InputError(
                f"the network was fitted on rows of shape {self._shape}, not {inputs.shape[1:]}"
            )
        step = min(BLOCK_ROWS, BLOCK_VALUES // math.prod(self._shape) + 1)
        starts = range(0, max(1, len(inputs)), step)
        with self._repeatable():
            blocks = [self._predict(inputs[start : start + step]) for start in starts]
            mean, factor, features = map(np.concatenate, zip(*blocks, strict=True))
            if process := self._process:
                other, variance, of_rows = process.posterior(self._scaling(inputs))
                mean += self.process_share * (other - mean)
                return Posterior(
                    mean, variance, of_rows, process.noise, features, self._link, process.misfit
                )
        noise = np.mean([network.last_layer.noise.item() for network in self._members()])
        variance = np.einsum("nk,nk->n", factor, factor)
        covariance = partial(row_products, factor)
        return Posterior(mean, variance, covariance, float(noise), features, self._link)

    def state(self) -> State:
        weights = self._networks.state_dict()
        state = {
            "offset": self._scaling.offset.copy(),
            "deviation": self._scaling.deviation.copy(),
            **{name: np.array(tensor.cpu().numpy(), order="C") for name, tensor in weights.items()},
        }
        if isinstance(link := self._link, ClippedMaximum):
            state |= {"link.offsets": link.offsets.copy(), "link.scale": np.array([link.scale])}
        return state | ({"latents": self._latents.copy()} if self._process else {})

    def restore(self, inputs: Array, labels: Labels, state: State) -> None:
        self._adopt(inputs, labels)
        self._scaling = Scaling(np.array(state["offset"]), np.array(state["deviation"]))
        if "link.offsets" in state:
            self._link = ClippedMaximum(np.array(state["link.offsets"]), state["link.scale"].item())
        self._join_process(inputs[labels.rows], np.array(state.get("latents", ())))
        with self._repeatable():
            networks = nn.ModuleList(self._new_network() for _ in range(self.members))
        weights = networks.state_dict()
        networks.load_state_dict(
            {name: torch.tensor(state[name]).view(like.shape) for name, like in weights.items()}
        )
        self._networks = networks.to(self._device).eval()

    def _adopt(self, inputs: Array, labels: Labels) -> None:
        if not len(labels.rows):
            raise InputError("a network needs at least one label")
        self.check(inputs)
        self._networks = nn.ModuleList()
        self._shape: Shape = inputs.shape[1:]
        self._link = AffineLink.standardising(labels.target) if self.scale_target else AffineLink()

    def _choose_link(self, labels: Labels) -> Floats:
        """Set the link that suits the labels, and return the targets of `Network.loss`."""
        target, least = labels.target, labels.target.min()
        if self.parts and least >= 0 and ((parts := self.parts(labels)).size or least == 0):
            typical = parts if parts.size else target[:, None]
            self._link = (
                ClippedMaximum.standardising(target, typical)
                if self.scale_target
                else ClippedMaximum(np.zeros(typical.shape[1]))
            )
            return self._link.bounds(target, parts if parts.size else typical * np.nan)
        assert isinstance(self._link, AffineLink)
        return self._link.latent(target)

    def _join_process(self, labelled: Array, latents: Floats) -> None:
        self._latents, self._process = latents, None
        if self.process_share and isinstance(self.backbone, MLP):
            views = self.backbone.views(self._shape)
            with self._repeatable():
                self._process = InvariantProcess(self._scaling(labelled), latents, views)
            if isinstance(self._link, ClippedMaximum):
                self._link = replace(self._link, spreads=self._process.spreads)

    def _new_network(self) -> Network:
        layers = self.backbone.build(self._shape)
        outputs = self._link.offsets.shape if isinstance(self._link, ClippedMaximum) else ()
        last_layer: LastLayer
        if self.last_layer == "exact":
            last_layer = ExactLastLayer(layers.width, outputs)
        else:
            last_layer = VARIATIONAL[self.last_layer](layers.width, self.kl_reduction, outputs)
        return Network(layers, last_layer, self.augmentation, self.dropout, self.dropout_masks)

    def _members(self) -> list[Network]:
        return list(self._networks)  # type: ignore[arg-type]

    def _standardised(self, inputs: Array) -> Tensor:
        return torch.from_numpy(self._scaling(inputs)).to(self._device)

    @torch.no_grad()
    def _predict(self, inputs: Array) -> list[Floats]:
        """The mean (n, outputs), a factor F (n, rank) of the covariance F·Fᵀ, and the features."""
        standard = self._standardised(inputs)
        features, outputs, factors = [], [], []
        for network in self._members():
            hidden, output = network(standard)
            features.append(hidden)
            outputs.append(output if output.ndim == 3 else output[..., None])
            factors.append(network.last_layer.factor(hidden) / math.sqrt(self.members))
        predictions = torch.cat(outputs, 1)
        mean = predictions.mean(1)
        deviations = (predictions - mean[:, None]).flatten(1)  # the outputs share their spread
        spread = deviations / math.sqrt(deviations.shape[1])
        parts = mean, torch.cat([*factors, spread], 1), torch.cat(features, 1)
        return [part.cpu().numpy() for part in parts]

    @contextmanager
    def _repeatable(self, seed: int = 0) -> Iterator[None]:
        """Fix the settings of torch that a result depends on, and put the caller's back."""
        threads = torch.get_num_threads()
        with (
            torch.random.fork_rng(devices=[]),
            torch.backends.cudnn.flags(enabled=True, deterministic=True),
        ):
            torch.default_generator.manual_seed(seed)
            torch.set_num_threads(self.threads or threads)
            try:
                yield
            finally:
                torch.set_num_threads(threads)
