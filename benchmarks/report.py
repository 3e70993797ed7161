"""What a report adds to a fit, as whole processes: python -m benchmarks.report"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.decisions import DATA
from benchmarks.measure import print_table, seconds

JOBS = {
    "telco": "telco/Telco-Customer-Churn.csv --target Churn --cost Yes No 5",
    "german": "german/german.data --target c21 --cost 2 1 5",
    "colon": "microarray/alon.csv --target class --select auto",
    "letter": "letter/letter-recognition.data --target c1 --max-error 1%",
    "ames": "housing/AmesHousing.tsv --target SalePrice",
}


def timed(arguments: list[str]) -> tuple[float, float]:
    """Seconds on the clock, and of processor time."""
    command = [sys.executable, "-m", "weald", "fit", *arguments]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    clock = seconds(lambda: subprocess.run(command, cwd=DATA, capture_output=True, check=True))
    return clock, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measured(name: str, rounds: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        report, job = Path(folder) / "report.html", JOBS[name].split()
        turns = [(timed(job), timed([*job, "--report", str(report)])) for _ in range(rounds)]
        size = report.stat().st_size
    (plain, plain_cpu), (full, full_cpu) = (
        map(min, zip(*own, strict=True)) for own in zip(*turns, strict=True)
    )
    return [
        name,
        f"{plain:.1f} s",
        f"{full / plain:.2f}",
        f"{full_cpu / plain_cpu:.2f}",
        f"{size / 1000:.0f} kB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.report", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--rounds", type=int, default=2, help="the best is kept, so compiling does not count")
    arguments = parser.parse_args()
    print_table(
        "weald fit with --report, as a multiple of the same without",
        ["Data", "Fit alone", "Clock time", "Processor time", "Size"],
        (measured(name, arguments.rounds) for name in arguments.only),
    )


if __name__ == "__main__":
    main()
