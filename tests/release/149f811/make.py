"""Made the records in this folder, with commit 149f811 installed: python -m tests.release.149f811.make

They stand for what users of that release hold, so they are never made again. The inputs are those of 9234fc9,
whose records still cover the jobs and sessions that are left out here. Its model files are in the folders
named `format_2`.
"""

from pathlib import Path

from tests.release.jobs import JOBS
from tests.release.recording import record_commands, record_interface, record_pickles

HERE = Path(__file__).parent

if __name__ == "__main__":
    record_pickles(HERE, [name for name in JOBS if name.startswith(("estimator-", "result-nodes"))])
    record_commands(HERE, ["production"])
    record_interface(HERE)
