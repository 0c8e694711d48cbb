"""Compiled kernels on disk survive damage, and other CPUs."""

import os
import platform

import pytest
from helpers import python

RUN = """
import logging, numpy
from visword.features.kernels.half import narrow
logging.basicConfig(level=logging.INFO)
out = numpy.zeros(1, "u2")
narrow(numpy.float32([1.5]), out)
print(out.view("f2")[0])
"""


def compiles(folder, **variables):
    run = python("-c", RUN, env=os.environ | {"NUMBA_CACHE_DIR": str(folder), **variables})
    assert run.stdout == "1.5\n", run.stderr
    return "Compiling" in run.stderr


def test_damaged_code_is_compiled_again(tmp_path):
    assert compiles(tmp_path)
    (file,) = tmp_path.rglob("*.code")
    good = file.read_bytes()
    for damaged in b"", good[:-50], good[:2000] + bytes(20) + good[2020:]:
        file.write_bytes(damaged)
        assert compiles(tmp_path)
    assert not compiles(tmp_path)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 CPU")
def test_code_for_another_cpu_is_never_run(tmp_path):
    assert compiles(tmp_path)
    (ours,) = tmp_path.rglob("*.code")
    assert compiles(tmp_path, NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="")
    assert not compiles(tmp_path)
    (theirs,) = set(tmp_path.rglob("*.code")) - {ours}
    ours.write_bytes(theirs.read_bytes())
    assert compiles(tmp_path)
