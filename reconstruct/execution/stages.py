"""Stages: functions from plain inputs to a record, which run only when the cache lacks their result."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from reconstruct.core import records
from reconstruct.core.code import package_digest
from reconstruct.core.errors import ReconstructError
from reconstruct.core.plugins import plugin_versions
from reconstruct.execution.cache import Cache, DamagedEntryError, Entry
from reconstruct.execution.digests import Digests, identity
from reconstruct.execution.progress import tracked
from reconstruct.execution.workers import Workers

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Task = Callable[[], object]


@dataclass
class Outcome(Generic[Result]):
    """What became of many jobs: the results of some, and the reasons that the others failed."""

    done: dict[str, Result] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def all_done(self) -> dict[str, Result]:
        """Return the results of jobs that are all needed, or raise the first failure."""
        if self.failed:
            raise ReconstructError(next(iter(self.failed.values())))
        return self.done


@dataclass(frozen=True)
class Runner:
    """The cache and the workers that every stage of a command goes through."""

    cache: Cache
    digests: Digests
    workers: Workers

    def key(self, stage: str, inputs: object, revision: int | None = None, basin: str | None = None) -> str:
        """Name a result by its inputs and by the code that makes it.

        By default any change to this package, or to one that adds to it, gives a new name. A costly stage
        gives its `revision`, and then only that and the revisions of the methods among its inputs count.
        """
        code = [package_digest(), plugin_versions()] if revision is None else revision
        return self.digests.of([stage, code, identity(inputs)], basin)

    def find(self, stage: str, keys: Mapping[str, str]) -> dict[str, Entry]:
        """Return, by label, those results that the cache has."""
        return {label: entry for label, key in keys.items() if (entry := self.cache.find(stage, key))}

    def compute(
        self, stage: str, keys: Mapping[str, str], tasks: Mapping[str, Task], *, brief: bool = False
    ) -> Outcome[Entry]:
        """Run tasks and keep each result under its label's key. One that fails does not stop the others.

        A fault of the machine, such as a full disk, does: it is no reason to leave a basin out.
        """
        labels, outcome = list(tasks), Outcome[Entry]()
        if not labels:
            return outcome
        ended = self.workers.run([partial(_draft, self.cache, tasks[label]) for label in labels], brief=brief)
        results = tracked(ended, stage.capitalize(), len(labels), brief=brief)
        # Looking at the input files again may take longer than a brief task, so those share one look.
        for batch in [list(results)] if brief else ([result] for result in results):
            self.digests.confirm(keys[labels[index]] for index, _ in batch)
            for index, result in batch:
                label = labels[index]
                if isinstance(result, OSError | MemoryError | DamagedEntryError):
                    raise result
                if isinstance(result, Exception):
                    known = isinstance(result, ReconstructError)
                    reason = str(result) if known else f"{type(result).__name__}: {result}"
                    outcome.failed[label] = f"{stage} failed: {reason}"
                    log.debug("%s failed for %s", stage, label, exc_info=result)
                else:
                    outcome.done[label] = self.cache.keep(stage, keys[label], result)
        return outcome

    def obtain(self, stage: str, keys: Mapping[str, str], tasks: Mapping[str, Task]) -> Outcome[Entry]:
        """Take results from the cache and compute the rest. The outcome has the order of `keys`."""
        entries = self.find(stage, keys)
        outcome = self.compute(stage, keys, {label: tasks[label] for label in tasks if label not in entries})
        entries |= outcome.done
        failed = dict(sorted(outcome.failed.items()))
        return Outcome({label: entries[label] for label in keys if label in entries}, failed)

    def map(
        self,
        stage: str,
        function: Callable[..., object],
        arguments: Mapping[str, Mapping[str, Any]],
        revision: int | None = None,
    ) -> Outcome[Entry]:
        """Call ``function(**keywords)`` for each label's keywords, cached by their content."""
        name = None if revision else f"{function.__module__}.{function.__qualname__}"
        keys = {label: self.key(stage, [name, given], revision) for label, given in arguments.items()}
        return self.obtain(
            stage, keys, {label: partial(function, **given) for label, given in arguments.items()}
        )

    def each(self, function: Callable[[Any], Result], items: Iterable[Any]) -> list[Result]:
        """Map a quick function over items, without the cache. The first fault is raised."""
        tasks = [partial(function, item) for item in items]
        title = getattr(function, "func", function).__name__.strip("_").replace("_", " ").capitalize()
        results, ended = {}, self.workers.run(tasks, brief=True)
        for index, result in tracked(ended, title, len(tasks), brief=True) if tasks else ():
            if isinstance(result, Exception):
                raise result
            results[index] = result
        return [results[index] for index in range(len(tasks))]


def _draft(cache: Cache, task: Task) -> Entry:
    return cache.draft(records.dumps(task()))
