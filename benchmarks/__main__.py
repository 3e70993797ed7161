"""Run the forest benchmarks. Nothing else should run on the machine meanwhile."""

import argparse
import platform
from contextlib import suppress
from importlib import metadata

from benchmarks import scaling, suite
from benchmarks.engines import ENGINES, THREADS
from benchmarks.workloads import SUITE


def main() -> None:
    parts, peers = [*SUITE, *scaling.PARTS], list(ENGINES)[1:]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=parts, default=parts, metavar="PART", help=", ".join(parts)
    )
    parser.add_argument("--peers", nargs="+", choices=peers, default=peers)
    parser.add_argument("--seeds", type=int, default=3, help="fits of each workload by each library")
    arguments = parser.parse_args()

    versions = [f"{THREADS} threads on {platform.machine()}", f"Python {platform.python_version()}"]
    for package in ("numba", "scikit-learn", "scikit-learn-intelex", "ydf"):
        with suppress(metadata.PackageNotFoundError):
            versions.append(f"{package} {metadata.version(package)}")
    print(", ".join(versions), flush=True)
    if workloads := [part for part in arguments.only if part in SUITE]:
        suite.run(workloads, ["weald", *arguments.peers], arguments.seeds)
    if others := [part for part in arguments.only if part in scaling.PARTS]:
        scaling.run(others)


if __name__ == "__main__":
    main()
