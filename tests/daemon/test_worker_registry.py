import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from storyfold.config.load import Config
from storyfold.scheduler.worker_registry import WorkerGroup, WorkerRegistry
from storyfold.scheduler.workers import JobRequest
from tests.support import wait_until

CONFIG = Config()


def get_pid(config, store):
    return os.getpid()


def get_pid_when_released(config, store):
    Path("started").touch()
    wait_until(Path("released").exists)
    return os.getpid()


@pytest.fixture
def run_job(sqlite_store):
    registry = WorkerRegistry(sqlite_store.url)
    yield lambda group, function=get_pid: int(registry.run(group, CONFIG, JobRequest(function), None).message)
    registry.close_idle_workers(timeout=0)


def test_jobs_of_a_group_wait_for_its_worker(run_job):
    group = WorkerGroup("shared", max_blocking_seconds=600)
    with ThreadPoolExecutor() as executor:
        pids = set(executor.map(run_job, [group] * 4))
    assert len(pids) == 1
    assert run_job(WorkerGroup("other")) not in pids


def test_a_long_job_does_not_block_its_group(run_job):
    group = WorkerGroup("shared", max_blocking_seconds=0.2)
    with ThreadPoolExecutor() as executor:
        long_job = executor.submit(run_job, group, get_pid_when_released)
        wait_until(Path("started").exists)
        additional_pid = run_job(group)
        assert run_job(group) == additional_pid
        Path("released").touch()
        assert long_job.result() != additional_pid
    assert run_job(group) == additional_pid


def test_a_worker_over_its_memory_limit_is_retired_unless_it_is_young(run_job, monkeypatch):
    group = WorkerGroup("small", max_resident_megabytes=1)
    pid = run_job(group)
    monkeypatch.setattr("storyfold.scheduler.workers.MIN_LIFETIME_SECONDS", 0)
    assert run_job(group) == pid
    assert run_job(group) != pid
