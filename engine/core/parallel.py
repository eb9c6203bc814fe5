"""A thread pool that reports the combined progress of its tasks from the calling thread."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from functools import cache
from queue import SimpleQueue
from threading import Event
from typing import Any

from threadpoolctl import ThreadpoolController

from engine.messages import Message, ProgressCallback

_get_threadpool_controller = cache(ThreadpoolController)

_PROGRESS_INTERVAL_SECONDS = 0.5


def limit_native_threads(library: str) -> Any:
    """Return a context manager that limits `library` ("blas" or "openmp") to one thread.

    Native threads busy-wait for each other, which on a loaded machine costs many times what they save.
    """
    return _get_threadpool_controller().limit(limits=1, user_api=library)


def resolve_thread_count(n_jobs: int | None) -> int:
    """Return the number of threads for `n_jobs`.

    None or 0 means one per core. As in joblib, -1 means one per core, -2 one fewer, and so on, with a minimum of 1.
    """
    core_count = os.cpu_count() or 1
    if not n_jobs:
        return core_count
    return int(n_jobs) if n_jobs > 0 else max(1, core_count + 1 + int(n_jobs))


def run_in_parallel[T](
    tasks: Sequence[Callable[[ProgressCallback], T]], progress: ProgressCallback, thread_count: int | None = None
) -> list[T]:
    """Run `tasks` in a thread pool, and return their results in task order.

    Each task receives its own progress callback. Only the calling thread calls `progress`, which may use a database,
    with the mean fraction of all tasks. If a task or `progress` raises, the other tasks are cancelled at their next
    progress report, and the exception propagates. See `resolve_thread_count` for `thread_count`.
    """
    task_fractions, stop_event = [0.0] * len(tasks), Event()
    log_queue: SimpleQueue[Message] = SimpleQueue()

    def run_task(task_index: int) -> T:
        def report_progress(fraction: float, log_message: Message | None) -> None:
            if stop_event.is_set():
                raise CancelledError
            task_fractions[task_index] = fraction
            if log_message:
                log_queue.put(log_message)

        report_progress(0, None)
        result = tasks[task_index](report_progress)
        task_fractions[task_index] = 1
        return result

    with ThreadPoolExecutor(resolve_thread_count(thread_count)) as pool:
        futures = [pool.submit(run_task, task_index) for task_index in range(len(tasks))]
        pending_futures = set(futures)
        try:
            while pending_futures:
                finished_futures, pending_futures = wait(pending_futures, _PROGRESS_INTERVAL_SECONDS, FIRST_EXCEPTION)
                for future in finished_futures:
                    future.result()
                fraction = sum(task_fractions) / len(task_fractions)
                progress(fraction, None)
                for _ in range(log_queue.qsize()):
                    progress(fraction, log_queue.get())
        finally:
            stop_event.set()
    return [future.result() for future in futures]
