"""Our threads, and the libraries'."""

import threading

import cv2
import numpy as np
import pytest
from helpers import python, quick, shapes
from threadpoolctl import threadpool_info, threadpool_limits

from visword import Softmax
from visword.data.support.libraries import single_threaded_libraries
from visword.data.support.team import VARIABLES, in_shares, team


@pytest.fixture(autouse=True)
def host_with_threads(monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    before = cv2.getNumThreads()
    cv2.setNumThreads(3)
    with threadpool_limits(2, "blas"):
        yield
    cv2.setNumThreads(before)


def settings():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}, cv2.getNumThreads()


def test_blocks_that_overlap_put_the_hosts_settings_back():
    first, second = single_threaded_libraries(opencv_too=True), single_threaded_libraries()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    assert settings() == ({1}, 1)
    second.__exit__(None, None, None)
    assert settings() == ({2}, 3)


def test_concurrent_calls_leave_the_host_as_it_was():
    images, labels = shapes(8)
    models = [quick(n_jobs=n_jobs, cache=False) for n_jobs in (1, 2, 1)]
    threads = [threading.Thread(target=lambda one=one: one.fit(images, labels).predict(images)) for one in models]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert settings() == ({2}, 3) and all(hasattr(one, "model_") for one in models)


@pytest.mark.parametrize("name", [None, *VARIABLES])
def test_the_environment_caps_the_team(name, monkeypatch):
    if name:
        monkeypatch.setenv(name, "1")
    meeting = threading.Barrier(1 if name else 2, timeout=60)
    seen = []
    with team(2):
        in_shares(lambda part: seen.append((meeting.wait(), threading.get_ident())), [0, 1], work=1e9)
    assert len(seen) == 2 and len({thread for _, thread in seen}) == meeting.parties


@pytest.mark.parametrize(("shape", "n_classes"), [((3000, 4200), 10), ((600, 4200), 10), ((1500, 2100), 130)])
def test_the_same_weights_on_any_number_of_threads(shape, n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal(shape, np.float32).astype(np.float16), rng.integers(n_classes, size=shape[0])
    found = []
    for count in 1, 2, 3:
        with team(count):
            found.append(Softmax(alpha=0.01, max_iter=1).fit(X, y).coef_.tobytes())
    assert len(set(found)) == 1


FORK_AFTER_OPENCV = """
import os, signal, cv2, numpy
cv2.GaussianBlur(numpy.zeros((2000, 2000, 3), "u1"), (0, 0), 3)
if not (child := os.fork()):
    signal.alarm(60)
    from visword.data.support.team import team
    with team(1):
        os._exit(0)
print(os.waitpid(child, 0)[1])
"""


def test_a_child_does_not_wait_for_its_parents_opencv_threads():
    assert python("-c", FORK_AFTER_OPENCV).stdout == "0\n"
