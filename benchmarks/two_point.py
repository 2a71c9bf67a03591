"""CPU time and memory of two-point statistics with PCA, beside PyMKS.

    python benchmarks/two_point.py --n 2000 --shape 51 51 --pymks-python PYTHON
    python benchmarks/two_point.py --n 8900 --shape 51 51 51

Set LOKY_MAX_CPU_COUNT=1 and OMP_NUM_THREADS=1, so that all the work is in the measured process.
The pool is read through a memory map, whose pages count towards the peak memory. PYTHON is an
interpreter with PyMKS 0.4.1.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import joblib
import numpy as np

from fewsim.learning.pool import Pool
from fewsim.microstructure.composites import Composites
from fewsim.microstructure.two_point import TwoPoint


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--n", type=int, default=2000)
    parser.add_argument("--shape", type=int, nargs="+", default=[51, 51])
    parser.add_argument("--pymks-python")
    arguments = parser.parse_args()
    if joblib.cpu_count() > 1:
        parser.error("set LOKY_MAX_CPU_COUNT=1, or the workers' CPU time goes uncounted")

    with tempfile.TemporaryDirectory() as folder:
        structures, result = Path(folder, "structures.npy"), Path(folder, "result.npz")
        np.save(structures, Composites(shape=arguments.shape).generate(arguments.n, 0).values)
        pool = Pool.numbered(np.load(structures, mmap_mode="r"))
        started = time.process_time()
        scores = TwoPoint().fit_transform(pool).values
        seconds = time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        print(f"{pool.values.shape}: fewsim {seconds:.2f} CPU s, peak {peak:.2f} GB")
        if arguments.pymks_python:
            script = Path(__file__).with_name("two_point_peer.py")
            subprocess.run([arguments.pymks_python, script, structures, result], check=True)
            theirs = dict(np.load(result))
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
            aligned = theirs["scores"] * np.sign(np.sum(theirs["scores"] * scores, axis=0))
            gap = np.linalg.norm(aligned - scores, axis=0) / np.linalg.norm(scores, axis=0)
            print(
                f"PyMKS {theirs['seconds']:.2f} CPU s, peak {peak:.2f} GB, ratio "
                f"{theirs['seconds'] / seconds:.1f}; columns differ by up to {gap.max():.1e}"
            )


if __name__ == "__main__":
    main()
