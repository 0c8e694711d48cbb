"""The program as a process: what it imports, compiles, shows and needs."""

import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import QUICK, cli, python, shapes
from PIL import Image

import visword
from visword.features.kernels import cpu


def test_bad_data_gets_one_message(tmp_path):
    (tmp_path / "m").write_text("no model")
    for arguments in ["train", "nowhere", "-o", "out"], ["predict", "m", "a.png"], ["check", "m"]:
        run = python("-m", "visword", *arguments, cwd=tmp_path)
        assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1) and run.stderr.startswith("Error: ")


def test_help_imports_nothing_heavy_and_version_shows_the_encoder():
    run = python("-X", "importtime", "-m", "visword", "--help")
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numba", "sklearn", "matplotlib", "numpy"}
    assert cpu.available()[0] in cli("--version").stdout


def test_progress_bars_on_a_terminal(photos, tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "visword", "train", photos, "-o", tmp_path / "m", *QUICK]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as run:
        shown = b""
        while b"Saved" not in shown and b"Error" not in shown:
            shown += os.read(ours, 2**16)
        assert b"Extracting features" in shown and b"Extracting" not in run.stdout.read()


def test_only_the_needed_kernels_compile_and_only_once(photos, tmp_path):
    command = ["-m", "visword", "train", photos, "-o", tmp_path / "m", "--features", "color"]
    first, second = (python(*command, env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "numba")}) for _ in range(2))
    assert "Compiling" in first.stderr and "Compiling" not in second.stderr
    assert {path.name.split(".")[0] for path in (tmp_path / "numba").rglob("*.code")} == {
        "color",
        "count",
        "half",
        "fold",
        "noise",
        "align",
    }


def test_runs_where_nothing_but_the_output_can_be_written(photos, tmp_path):
    # A file in the place of each folder stops even root from writing there.
    package, home = tmp_path / "site/visword", tmp_path / "home"
    package.mkdir(parents=True)
    for source in Path(visword.__file__).parent.iterdir():
        if source.name in ("data", "features", "pipeline"):
            shutil.copytree(source, package / source.name, ignore=shutil.ignore_patterns("__pycache__"))
        elif source.suffix == ".py":
            shutil.copy(source, package)
    for blocked in home, package / "features/kernels/__pycache__", package / "data/copies/__pycache__":
        blocked.touch()
    environment = {"HOME": str(home), "PYTHONPATH": str(package.parent), "PATH": os.environ["PATH"]}
    run = python(
        "-m", "visword", "train", photos, "-o", tmp_path / "m", "--features", "color", env=environment, cwd=tmp_path
    )
    assert run.returncode == 0 and "Compiling" in run.stderr and "Accuracy" in run.stdout


@pytest.mark.parametrize("target", ["/dev/stdout", "/dev/fd/1", "log.csv"])
def test_a_log_that_the_shell_opened_is_added_to(model_file, photos, tmp_path, target):
    (tmp_path / "log.csv").write_text("path,label,confidence,unfamiliar,error\nearlier\n")
    command = [sys.executable, "-m", "visword", "predict", model_file, photos / "test/bars/0000.png", "-o", target]
    with open(tmp_path / "log.csv", "a") as log:
        subprocess.run(command, stdout=log, cwd=tmp_path, check=True)
    lines = (tmp_path / "log.csv").read_text().splitlines()
    assert lines[1] == "earlier" and ",bars," in lines[3]


def test_rows_on_a_terminal_hold_no_escapes(model_file, photos):
    (photos / "test/bars/0000.png").rename(path := photos / "\x1b[2J.png")
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-m", "visword", "predict", model_file, path], stdout=theirs, check=True)
    shown = os.read(ours, 2**16)
    assert rb"\x1b[2J.png" in shown and b"\x1b" not in shown


FORK_WHILE_PREDICTING = """
import os, signal, sys, threading
from visword import ImageClassifier
model = ImageClassifier.load(sys.argv[1])
paths = [sys.argv[2]] * 8
model.predict(paths)
done = threading.Event()
def work():
    while not done.is_set():
        model.predict(paths)
(thread := threading.Thread(target=work)).start()
statuses = []
for _ in range(25):
    if not (child := os.fork()):
        signal.alarm(10)
        os._exit(int(model.predict(paths)[0] != "bars"))
    statuses.append(os.waitpid(child, 0)[1])
done.set()
thread.join()
print(statuses.count(0))
"""


def test_a_child_forked_during_predict_can_predict(model_file, tmp_path):
    Image.fromarray(shapes(1)[0][0]).resize((300, 300)).save(tmp_path / "a.jpg")
    assert python("-c", FORK_WHILE_PREDICTING, model_file, tmp_path / "a.jpg").stdout == "25\n"
