"""Seeded repetition, and the one place that runs work in parallel."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

from ccreport.arrays import Floats, one_thread
from ccreport.errors import InputError

Work = Callable[[np.random.Generator, int], Floats]
"""Makes so many draws with this generator, and returns a row for each."""

_BATCH_VALUES = 250_000
_FEWEST_IN_BATCH = 4
"""The draws of a batch share each reading of the model matrix."""
_cluster: ContextVar[Any] = ContextVar("cluster", default=None)


@contextmanager
def parallel(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Within this block, resampling and simulation run on `jobs` processes or an existing Dask cluster.

    A seed gives the same result for any number of workers.
    """
    if jobs is None and scheduler is None:
        yield
        return
    import joblib

    if jobs is not None and scheduler is not None:
        raise InputError("Give a number of jobs or a scheduler, not both: a cluster has its own workers.")
    if jobs is not None and (not isinstance(jobs, int) or not (jobs >= 1 or jobs == -1)):
        raise InputError(f"The number of jobs must be at least 1, or -1 for every core, not {jobs!r}.")
    with ExitStack() as stack:
        client = None
        if scheduler is None:
            stack.enter_context(
                joblib.parallel_config("loky", n_jobs=jobs, initializer=_end_with, initargs=(os.getpid(),))
            )
            # Workers start with 'python -m', which would import from a working folder that may be anyone's.
            if not os.environ.get("PYTHONSAFEPATH"):
                os.environ["PYTHONSAFEPATH"] = "1"
                stack.callback(os.environ.pop, "PYTHONSAFEPATH", None)
        else:
            try:
                import dask.config
                from distributed import Client

                client = stack.enter_context(Client(scheduler, timeout=10))  # type: ignore[no-untyped-call,unused-ignore]
            except ImportError as error:
                raise InputError("A scheduler needs Dask. Install ccreport with its extra [dask].") from error
            except (OSError, ValueError) as error:
                raise InputError(f"No Dask scheduler answers at {scheduler!r}. Check the address.") from error
            stack.enter_context(joblib.parallel_config(backend="dask", n_jobs=-1))
            stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}))
        stack.callback(_cluster.reset, _cluster.set(client))
        yield


def _end_with(parent: int) -> None:
    """Run in each worker, which would otherwise outlive a parent that is killed, and keep its data."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # Only there is an orphan given a new parent.
        threading.Thread(target=watch, daemon=True).start()


def repeat(
    work: Work,
    draws: int,
    seed: int,
    *,
    rows: int,
    stream: str,
    label: str = "Draws",
    batch: int | None = None,
) -> Floats:
    """All the draws of `work` on data of so many rows. `label` names the progress bar.

    Each batch's generator is spawned from `seed` and `stream`, which keeps one analysis's procedures
    independent. To change a stream's name is to change everyone's seeded results.
    """
    from joblib import Parallel, delayed
    from tqdm import tqdm

    batch = batch or min(max(_BATCH_VALUES // rows, _FEWEST_IN_BATCH), 100)
    sizes = [min(batch, draws - done) for done in range(0, draws, batch)]
    seeds = np.random.SeedSequence([seed, *stream.encode()]).spawn(len(sizes))
    # The work holds the data, which go to a cluster once. Unlike scattered data, a task survives its worker.
    held = work if (client := _cluster.get()) is None else client.submit(lambda: work, pure=False)
    tasks = (delayed(_run_batch)(held, each, size) for each, size in zip(seeds, sizes, strict=True))
    results = []
    with tqdm(total=draws, desc=label, unit="draw", disable=None, delay=1, leave=False) as progress:
        for result in Parallel(return_as="generator")(tasks):
            results.append(result)
            progress.update(len(result))
    return np.concatenate(results)


def _run_batch(work: Work, seed: np.random.SeedSequence, size: int) -> Floats:
    with one_thread():
        return work(np.random.default_rng(seed), size)
