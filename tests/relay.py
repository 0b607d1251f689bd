"""A script in which workers take each turn of an execution, and each request is answered here.

It has a process of its own, as importing Dask changes how every exception is pickled.
"""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

import funcvm

SOURCE = """
import funcvm
def share(n):
    try:
        return funcvm.suspend(n) + max(range(99), key=lambda m: -m)
    except TimeoutError as error:
        return error.args[0]
def main():
    return sum(share(n) for n in (1, 2, 3))
"""


def take_turn(execution):
    execution.run(400)
    return execution, os.getpid()


def relay(hand_over):
    funcvm.exec(SOURCE, names := {})
    execution, requests, turns = funcvm.start(names["main"]), 0, 0
    while not execution.done:
        execution, worker = hand_over(execution)
        assert worker != os.getpid()
        requests, turns = requests + execution.waiting, turns + 1
        if execution.request == 2:
            execution.throw(TimeoutError(20))
        elif execution.waiting:
            execution.send(10 * execution.request)
    assert turns > requests + 1, "no turn ended inside the key"
    print(execution.result, "after", requests, "requests")


def over_pool():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        relay(lambda execution: pool.submit(take_turn, execution).result())


def over_joblib():
    import joblib

    with joblib.Parallel(n_jobs=2) as parallel:
        relay(lambda execution: parallel([joblib.delayed(take_turn)(execution)])[0])


def over_dask():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, **options) as cluster, Client(cluster) as client:
        relay(lambda execution: client.submit(take_turn, execution, pure=False).result())


if __name__ == "__main__":
    {"pool": over_pool, "joblib": over_joblib, "dask": over_dask}[sys.argv[1]]()
