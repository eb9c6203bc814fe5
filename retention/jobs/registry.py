"""The registry of tasks. A part stores a task's registered name and argument keys, never a Python name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import signature
from typing import Any

from django.utils.module_loading import autodiscover_modules

from engine.messages import InputError


@dataclass(frozen=True)
class Task:
    """A registered task. `function` takes a `JobContext`, then one positional argument for each of `keys`."""

    name: str
    keys: tuple[str, ...]
    function: Callable[..., None]


_tasks_by_name: dict[str, Task] = {}


def register_task(name: str, *, keys: Sequence[str]) -> Callable[[Callable[..., None]], Task]:
    """Register a function of an app's `tasks` module. `name` and `keys` are stored: a change needs a data migration."""

    def register_function(function: Callable[..., None]) -> Task:
        if name in _tasks_by_name:
            raise ValueError(f"The task name {name!r} is already registered")
        if len(signature(function).parameters) != 1 + len(keys):
            raise TypeError(f"Task {name!r} must take the job's context and one parameter for each of {list(keys)}")
        _tasks_by_name[name] = Task(name, tuple(keys), function)
        return _tasks_by_name[name]

    return register_function


@cache
def load_tasks() -> Mapping[str, Task]:
    """Import the `tasks` module of every installed app, and return the registered tasks by name."""
    autodiscover_modules("tasks")
    return _tasks_by_name


def call_task(name: str, job_context: Any, arguments: Mapping[str, Any]) -> None:
    """Call the task registered as `name`. Raise `InputError` if there is none with exactly the keys of `arguments`."""
    task = load_tasks().get(name)
    if task is None or arguments.keys() != set(task.keys):
        raise InputError("jobs.unknown_task", name=name)
    task.function(job_context, *(arguments[key] for key in task.keys))
