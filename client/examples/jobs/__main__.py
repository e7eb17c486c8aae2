"""Runs whole jobs on synthetic data, and checks the physics of each result."""

import argparse
import importlib
import sys

import numpy as np

from common import FOLDER

JOBS = sorted(path.stem for path in FOLDER.glob("*.c32"))

parser = argparse.ArgumentParser("client/examples/jobs", description=__doc__)
parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(JOBS)}")
parser.add_argument("--scaled", action="store_true", help="store complex data as scaled complex32")
parser.add_argument("--seed", type=int, default=0, help="of the noise (default: 0)")
options = parser.parse_args()
for name in set(options.jobs) - set(JOBS):
    parser.error(f"{name} is not one of: {', '.join(JOBS)}")

failed = False
for name in options.jobs or JOBS:
    job = importlib.import_module(name)
    passed, finding = job.run(np.random.default_rng(options.seed), options.scaled)
    print(f"{name:14} {'pass' if passed else 'FAIL'}  {finding}", flush=True)
    failed |= not passed
sys.exit(failed)
