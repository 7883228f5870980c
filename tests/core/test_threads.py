"""The default number of threads is never slower than one."""

import itertools
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import facerec
from facerec.evaluation.trial import Bench
from facerec.kernels import runtime


@pytest.mark.parametrize(
    ("seconds", "processor_seconds", "helped"),
    [(0.01, 0.002, [0, 3, 12]), (0.01, 0.02, [*range(20)]), (5, 1, [*range(20)])],
)
def test_threads_rest_from_a_short_job_that_they_do_not_speed_up(
    monkeypatch, seconds, processor_seconds, helped
):
    clocks = SimpleNamespace(
        perf_counter=itertools.count(0, seconds).__next__,
        thread_time=itertools.count(0, processor_seconds).__next__,
    )
    threads, asked = runtime._threads(), []
    never_started = SimpleNamespace(cancel=lambda: True)
    monkeypatch.setattr(runtime, "time", clocks)
    monkeypatch.setattr(runtime, "thread_count", lambda: 2)
    monkeypatch.setattr(threads, "rests", runtime._Rests())
    monkeypatch.setattr(threads.pool, "submit", lambda _: asked.append(call) or never_started)
    for call in range(20):
        assert runtime.map_blocks(lambda rows: rows.stop, 8, 8) == [4, 8], call
    assert asked == helped


def test_trials_hold_blas_to_one_thread(blobs, monkeypatch):
    seen, original = set(), Bench._trial

    def trial(*arguments):
        seen.update(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
        return original(*arguments)

    monkeypatch.setattr(Bench, "_trial", trial)
    with threadpool_limits(2):
        facerec.evaluate(facerec.Dataset(*blobs()), "nn", repeats=1, resume=False)
    assert seen == {1}
