"""Run experiments on a Dask cluster of two worker processes on the loopback interface."""

import os
import signal

import numpy as np
import pytest

from genlore import Client, GenloreError
from genlore_api.v1.provenance_pb2 import ReplayResponse
from genlore_core.exact.highs import solve_mip
from genlore_core.exact.model import MipModel, SolveLimits
from tests.helpers.commands import SPECS
from tests.helpers.service import wait_for_incumbent

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("dask")

KNAPSACK = SPECS / "vectors/knapsack.yaml"
EXPERIMENT = {
    "specs": [str(KNAPSACK)],
    "grid": {"search.algorithm": ["simple", "dual-population"]},
    "set": {"search.stop.generations": 150},
    "seeds": 8,
}


@pytest.fixture(scope="module")
def dask_client():
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cluster_client(dask_client, tmp_path):
    with Client.local(tmp_path / "clustered.db", scheduler=dask_client.scheduler.address) as client:
        yield client


def get_trial_results(run):
    return [(trial.variant, trial.seed, trial.score, trial.evaluations) for trial in run.experiment.trials]


def get_table_workers(dask_client):
    return {key: workers for key, workers in dask_client.who_has().items() if key.startswith("Table")}


def test_cluster_results_equal_local_results_and_table_is_sent_once(client, cluster_client, dask_client):
    assert get_trial_results(cluster_client.run_experiment(EXPERIMENT)) == get_trial_results(
        client.run_experiment(EXPERIMENT)
    )
    assert len(get_table_workers(dask_client)) == 1
    assert all(dask_client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_cluster_run_reports_progress_and_stores_best_result_when_cancelled(cluster_client):
    run = cluster_client.start(KNAPSACK, seconds=600, overrides={"search.algorithm": "simple"})
    final_run = cluster_client.watch(
        run, lambda progress: progress.evaluations and cluster_client.cancel(run)
    )
    assert (final_run.state, final_run.stop_reason) == ("cancelled", "cancelled")
    assert final_run.score > 0


def test_cluster_results_are_unchanged_when_worker_with_data_is_killed(client, cluster_client, dask_client):
    killed_pids, pids = [], dask_client.run(os.getpid)

    def kill_worker_during_experiment(progress):
        if (
            0 < progress.done < progress.trials
            and not killed_pids
            and (table_workers := get_table_workers(dask_client))
        ):
            killed_pids.append(pids[next(iter(table_workers.values()))[0]])
            os.kill(killed_pids[0], signal.SIGKILL)

    long_experiment = EXPERIMENT | {"set": {"search.stop.generations": 400}}
    assert get_trial_results(
        cluster_client.run_experiment(long_experiment, on_progress=kill_worker_during_experiment)
    ) == get_trial_results(client.run_experiment(long_experiment))
    assert killed_pids


def test_invalid_scheduler_address_raises_error(kb):
    with pytest.raises(GenloreError, match="cannot reach a Dask scheduler"):
        Client.local(kb, scheduler="nonsense://127.0.0.1")


def solve_one_variable_model():
    bounds = np.zeros(1), np.full(1, 2.5), np.ones(1, bool)
    no_rows = np.zeros(1, int), np.zeros(0, int), np.zeros(0), np.zeros(0), np.zeros(0)
    return solve_mip(MipModel(-np.ones(1), 0.0, *bounds, *no_rows), SolveLimits(), lambda: None).bound


def test_highs_runs_inside_the_daemonic_process_of_a_dask_worker(dask_client):
    assert dask_client.submit(solve_one_variable_model, pure=False).result() == -2


def test_collections_take_turns_on_a_full_cluster(client, cluster_client):
    options = {"seconds": 600, "overrides": {"collection": "long", "search.algorithm": "simple"}}
    long_runs = [
        wait_for_incumbent(cluster_client, cluster_client.start(KNAPSACK, **options)) for _ in range(2)
    ]
    long_runs += [cluster_client.start(KNAPSACK, **options) for _ in range(4)]
    overrides = {"search.algorithm": "simple", "search.stop.generations": 150}
    for seed in range(2):
        run = cluster_client.optimize(KNAPSACK, seed=seed, overrides=overrides, timeout=120)
        expected = client.optimize(KNAPSACK, seed=seed, overrides=overrides)
        assert (run.score, run.evaluations) == (expected.score, expected.evaluations)
    stopped = [cluster_client.cancel(run) for run in reversed(long_runs)]
    assert {run.state for run in stopped} == {"cancelled"}
    assert cluster_client.replay(stopped[-2]).outcome == ReplayResponse.REPRODUCED
