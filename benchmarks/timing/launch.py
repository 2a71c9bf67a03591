"""Run a command on some cores, and print its CPU seconds, wall seconds and peak megabytes.

    python launch.py CORES COMMAND...

It is a small process of its own, because Linux counts a parent's memory towards a child's peak.
"""

import json
import os
import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    os.sched_setaffinity(0, json.loads(sys.argv[1]))
    started = time.perf_counter()
    subprocess.run(sys.argv[2:], check=True, stdout=subprocess.DEVNULL)
    wall, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000
    print(json.dumps({"cpu": cpu, "wall": wall, "peak": peak}))
