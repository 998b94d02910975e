import os
import signal
import threading
import time

import numpy as np
import pytest
from distributed import Client, LocalCluster

import ccreport as cc
from ccreport.inference.resample import repeat
from ccreport.inference.variance import Variance
from tests.studies import FORMULA, FRACTIONS, simulated


def resampled():
    model = cc.fit(FORMULA, simulated(), design=FRACTIONS)
    return cc.validate(model, bootstrap=250, p_values="bootstrap", draws=250, seed=5).statistics


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    ) as local:
        yield local


def test_a_bootstrap_keeps_the_size_of_each_cell():
    members = [np.array([0, 3, 4]), np.array([1, 2])]
    variance = Variance(np.array([0, 1, 1, 0, 0]), np.array([3.0, 2.0]), np.zeros((2, 0)))
    counts = variance.bootstrap(np.arange(5))(np.random.default_rng(1), 50)
    assert [set(counts[:, rows].sum(axis=1)) for rows in members] == [{3}, {2}]
    assert counts.std(axis=0).min() > 0


def test_a_seed_gives_the_same_result_for_any_workers(cluster):
    alone = resampled()
    for workers in ({"jobs": 2}, {"scheduler": cluster.scheduler_address}):
        with cc.parallel(**workers):
            assert resampled() == alone


def test_the_data_are_not_sent_to_a_cluster_again_for_each_batch(cluster):
    class Data:
        def __reduce__(self):
            sent.append(1)
            return int, ()

    def times_sent(draws):
        sent.clear()
        repeat(lambda generator, count: np.full(count, data), draws, 1, rows=1, stream="test", batch=1)
        return len(sent)

    sent, data = [], Data()
    with cc.parallel(scheduler=cluster.scheduler_address):
        assert 0 < times_sent(30) == times_sent(2)


def test_a_worker_lost_in_mid_run_changes_nothing(cluster):
    def draw(generator, count):
        return generator.random(count)

    def slowly(generator, count):
        time.sleep(0.1)
        return draw(generator, count)

    def kill_a_busy_worker():
        while not (busy := [address for address, tasks in client.processing().items() if tasks]):
            time.sleep(0.01)
        (nanny,) = (nanny for nanny in cluster.workers.values() if nanny.worker_address == busy[0])
        os.kill(nanny.pid, signal.SIGKILL)
        killed.append(busy[0])

    killed = []
    with Client(cluster, set_as_default=False) as client, cc.parallel(scheduler=cluster.scheduler_address):
        threading.Thread(target=kill_a_busy_worker, daemon=True).start()
        found = repeat(slowly, 40, 1, rows=1, stream="test", batch=1)
    assert killed
    assert found.tolist() == repeat(draw, 40, 1, rows=1, stream="test", batch=1).tolist()
