"""The kernels as CUDA's own compilers see them, which needs no GPU."""

import shutil
import subprocess

import numpy as np
import pytest

from weald.imaging.device import LABELLING
from weald.imaging.device_filters import FILTERS, standardising
from weald.trees.gpu.forest import forest_program

PROGRAMS = {
    "few classes": forest_program(np.float32, 3, is_staged=True),
    "many classes": forest_program(np.float64, 40, is_staged=False),
    "softmax": forest_program(np.float64, 3, is_staged=True, link="softmax"),
    "standardising": standardising(np.uint16),
    "filters": FILTERS,
    "labelling": LABELLING,
}
CUPYS_OWN_OPTION = "-ftz=true"


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is absent")
@pytest.mark.parametrize(
    "names", [["few classes", "standardising", "filters", "labelling"], ["many classes"]]
)
def test_nvcc_builds_each_kernel_with_its_arrays_in_registers(names, tmp_path):
    programs = [PROGRAMS[name] for name in names]  # together, as nvcc is slow to start
    (tmp_path / "kernels.cu").write_text("".join(program.source for program in programs))
    options = list(dict.fromkeys(option for program in programs for option in program.options))
    options += [CUPYS_OWN_OPTION, "-arch=sm_90", "--Werror=all-warnings"]
    options += ["-Xptxas=--warn-on-local-memory-usage", "--cubin"]
    built = subprocess.run(["nvcc", *options, "kernels.cu"], cwd=tmp_path, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_nvrtc_builds_it_with_no_headers_and_keeps_the_cpus_rounding(program):
    nvrtc = pytest.importorskip("cupy").cuda.nvrtc
    unit = nvrtc.createProgram(program.source, program.file, (), ())
    try:
        nvrtc.compileProgram(unit, (*program.options, CUPYS_OWN_OPTION, "-arch=compute_90"))
    finally:
        assert not nvrtc.getProgramLog(unit).strip()
    if program not in (LABELLING, PROGRAMS["softmax"]):  # whose log and exp are CUDA's own
        flushing = [word for word in nvrtc.getPTX(unit).decode().split() if ".ftz" in word or "fma." in word]
        assert all(word.startswith("setp.") for word in flushing)
