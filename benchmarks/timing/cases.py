"""What is timed: the small size is a usual one, and the shapes are not those tuned on."""

from dataclasses import replace

from fewsim.samplers.conditioning import LargestCluster, MaxDet, VarianceReduction
from fewsim.samplers.greedy import Greedy
from fewsim.samplers.ranking import Uncertainty
from timing import comparisons, inputs, jobs
from timing.inputs import cells, growing_cells, growing_images, images
from timing.measure import Case

IMAGES, SQUARES, VOLUMES, CELLS = images(200, 37), images(51, 51), images(40, 31, 24), cells(64)
OF_IMAGES, OF_VOLUMES, OF_CELLS = "{} of 200×37", "{} of 40×31×24", "{} of 64²"


def _generator(name: str, size: str, small: int, option: str, **more: object) -> Case:
    job = jobs.generating(f"generator={name}", f"generator.{option}")
    return Case(f"generate {name}", size, small, job, shares_cores=True, **more)


def _features(name: str, size: str, small: int, draw: inputs.Draw, **more: object) -> Case:
    job = jobs.featurising(draw, f"features={name}")
    return replace(Case(f"featurize {name}", size, small, job, shares_cores=True), **more)


def _oracle(name: str, size: str, small: int, draw: inputs.Draw, **more: object) -> Case:
    program = ["oracle.command='stat -c %s {input}'"] * (name == "command")
    job = jobs.simulating(draw, f"oracle={name}", *program)
    return replace(Case(f"simulate {name}", size, small, job, shares_cores=True), **more)


def _on_table(name: str, small: int, orders: tuple[float, float], **more: object) -> Case:
    job = jobs.fitting(lambda n, rng: inputs.table(20_000, 20, rng), None, f"model={name}")
    return Case(f"ask {name}", "{} labels, 20,000×20", small, job, orders, **more)


def _on_cells(name: str, length: str, orders: tuple[float, float] = (1, 1)) -> Case:
    options = "features=raw", f"model={name}", f"model.{length}"
    job = jobs.fitting(lambda n, rng: CELLS(4 * n, rng), None, *options)
    return Case(f"ask {name}", f"{{}} labels, 4 times as many of 64², {length}", 16, job, orders)


def _sampler(name: str, **more: object) -> Case:
    job = jobs.selecting(f"sampler={name}")
    return Case(f"ask {name}", f"{jobs.BATCH} of {{}}×256", 10_000, job, **more)


def _table(suffix: str, small: int) -> Case:
    job, comparison = jobs.reading_table(suffix, 1000), comparisons.table(suffix, 3 * small, 1000)
    return Case(f"init {suffix}", "{}×1,000", small, job, comparison=comparison)


_IN_PIXELS = {"shares_cores": False}
CASES = [
    Case("--help", "", 1, jobs.helping),
    _generator("level_set", OF_CELLS, 2000, "resolution=64"),
    _generator("level_set_balanced", OF_CELLS, 50, "resolution=64"),
    _generator("composites", OF_IMAGES, 2000, "shape=[200,37]"),
    _generator("composites3d", OF_VOLUMES, 500, "shape=[40,31,24]"),
    _generator("cahn_hilliard", OF_IMAGES, 100, "shape=[200,37]"),
    _features("fourier", OF_CELLS, 5000, CELLS),
    _features("spectral", OF_IMAGES, 4000, IMAGES),
    _features("spectral", OF_VOLUMES, 1500, VOLUMES),
    _features("two_point", OF_IMAGES, 4000, IMAGES, comparison=comparisons.two_point(IMAGES, 2000)),
    _features(
        "two_point", OF_VOLUMES, 900, VOLUMES, comparison=comparisons.two_point(VOLUMES, 400)
    ),
    _features("two_point", "{} of 51³", 890, images(51, 51, 51)),
    _features("descriptors", OF_IMAGES, 4000, IMAGES, comparison=comparisons.descriptors),
    _features("descriptors", "{} of 113×353", 1700, images(113, 353), compiles=True),
    _features("descriptors", "100 of {} pixels", 7400, growing_images(100), **_IN_PIXELS),
    _oracle(
        "tm_bands", OF_CELLS, 100, CELLS, compiles=True, comparison=comparisons.bands(CELLS, 3)
    ),
    _oracle("tm_bands", "{} of 32²", 100, cells(32), comparison=comparisons.bands(cells(32), 6)),
    _oracle(
        "tm_bands",
        "{} hard cells of 32²",
        48,
        comparisons.hard_cells,
        comparison=comparisons.bands(comparisons.hard_cells, 8),
    ),
    _oracle("tm_bands", "10 of {} pixels", 64**2, growing_cells(10), **_IN_PIXELS),
    _oracle(
        "elastic",
        OF_IMAGES,
        100,
        IMAGES,
        compiles=True,
        comparison=comparisons.stiffness(IMAGES, 20),
    ),
    _oracle("elastic", OF_VOLUMES, 5, VOLUMES, comparison=comparisons.stiffness(VOLUMES, 2)),
    _oracle("elastic", "{} of 51²", 400, SQUARES, comparison=comparisons.stiffness(SQUARES, 50)),
    _oracle("elastic", "{} of 51³", 3, images(51, 51, 51)),
    _oracle("elastic", "10 of {} pixels", 7400, growing_images(10), **_IN_PIXELS),
    _oracle("drift_diffusion", OF_IMAGES, 30, IMAGES),
    _oracle("drift_diffusion", "{} of 101×401", 5, images(101, 401)),
    _oracle(
        "drift_diffusion",
        "2 of {} pixels",
        7400,
        growing_images(2),
        orders=(2, 1.5),
        **_IN_PIXELS,
    ),
    _oracle("exciton", OF_IMAGES, 500, IMAGES),
    _oracle("exciton", "20 of {} pixels", 7400, growing_images(20), **_IN_PIXELS),
    _oracle("command", "{} runs of a trivial program", 20, IMAGES),
    _on_table("gp", 100, (3, 2), comparison=comparisons.gaussian_process),
    Case(
        "ask gp",
        "200 labels, {}×20",
        20_000,
        jobs.fitting(lambda n, rng: inputs.table(n, 20, rng), 200),
    ),
    Case(
        "ask gp",
        "200 labels, 20,000×{}",
        100,
        jobs.fitting(lambda n, rng: inputs.table(20_000, n, rng), 200),
    ),
    _on_table("gp_paper", 100, (3, 2), comparison=comparisons.solar_cell_loop),
    _on_table("gp_paper_components", 100, (3, 2)),
    _on_table("gp_paper_select", 100, (3, 2)),
    _on_table("mlp", 100, (1, 1)),
    Case(
        "ask fourier_net",
        "{} labels, 10,000 of 64²",
        100,
        jobs.fitting(
            lambda n, rng: CELLS(10_000, rng), None, "features=fourier", "model=fourier_net"
        ),
        (3, 2),
    ),
    _on_cells("cnn_periodic", "steps=30"),
    *(
        _on_cells(name, "epochs=1")
        for name in ("cnn_paper", "cnn_dropout", "cnn_ensemble", "cnn_full_covariance")
    ),
    _sampler("random"),
    _sampler("uncertainty", comparison=comparisons.selection(Uncertainty(), "maxdiag")),
    _sampler(
        "gsx",
        compiles=True,
        comparison=comparisons.selection(Greedy(outputs=False), "maxdist", "CoreSet"),
    ),
    _sampler("gsy", comparison=comparisons.selection(Greedy(inputs=False), activeml="GSy")),
    _sampler("igs", comparison=comparisons.selection(Greedy(), activeml="GSi")),
    _sampler("maxdet", comparison=comparisons.selection(MaxDet(), "maxdet")),
    _sampler("lcmd", comparison=comparisons.selection(LargestCluster(), "lcmd")),
    _sampler("variance_reduction", comparison=comparisons.selection(VarianceReduction(), "bait")),
    _sampler("expected_improvement"),
    Case(
        "run true_error", "50 labels, {}×20", 10_000, jobs.running(None, 50, "sampler=true_error")
    ),
    Case("run", "50 labels, {}×20", 10_000, jobs.running(None, 50)),
    Case("run", "{} labels, 5,000×20", 50, jobs.running(5000, None), (3, 2)),
    Case("run -m", "{} jobs of 30 labels", 2, jobs.sweeping, (1, 0), shares_cores=True),
    Case("report", "{} runs of 39 rounds", 20, jobs.reporting, shares_cores=True),
    Case("init", OF_IMAGES, 2000, jobs.starting(IMAGES, "c11")),
    Case("init", OF_CELLS, 5000, jobs.starting(CELLS, "gap")),
    Case("tell", "{} results", 10_000, jobs.telling),
    Case("status", "{} labels", 10_000, jobs.summarising),
    Case("predict", "{}×20", 10_000, jobs.predicting(20)),
    Case("predict", "{}×1,000", 2000, jobs.predicting(1000)),
    _table("csv", 1000),
    _table("parquet", 1000),
    _table("xlsx", 100),
    *(
        Case(f"read {suffix}", OF_IMAGES, 2000, jobs.reading_structures(suffix))
        for suffix in ("npy", "npz", "h5", "mat", "png", "tif", "txt")
    ),
]
