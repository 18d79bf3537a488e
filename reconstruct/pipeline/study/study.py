"""One recipe at work: its inputs and fitted models, which every command gets through one cache."""

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reconstruct.archive.versions import latest
from reconstruct.core import state
from reconstruct.core.basin import Basin
from reconstruct.core.errors import Finding, Findings, InputError
from reconstruct.core.periods import Period, Split
from reconstruct.core.settings import suggestion
from reconstruct.core.source import is_url
from reconstruct.core.wording import grouped
from reconstruct.execution.cache import Cache, Entry
from reconstruct.execution.digests import Digests
from reconstruct.execution.stages import Outcome, Runner
from reconstruct.execution.workers import Workers
from reconstruct.pipeline.fit.stages import Fit, Fitting
from reconstruct.pipeline.study.inputs import Site, build_forcing, read_basins, whole_period
from reconstruct.pipeline.study.recipe import Recipe, RecipeLike, load_recipe
from reconstruct.pipeline.study.workspace import Workspace

if TYPE_CHECKING:
    from reconstruct.archive.published import Published
    from reconstruct.io.gauges import Gauge

log = logging.getLogger(__name__)

#: What a worker needs with its libraries, and what more to train networks on a million or more gauged days.
_WORKER_GIB, _TRAINING_GIB = 0.7, 1.3


class Study:
    """A recipe's basins, gauges, forcing, splits and models, each made when it is first asked for.

    Open one with `open_study`. Asking for an input raises one `InputError` that lists every fault.

    Attributes
    ----------
    findings : Findings
        The errors and notes of all that has been read.
    logs_notes : bool
        False for a caller that shows the notes itself.
    """

    def __init__(self, recipe: Recipe, workspace: Workspace, runner: Runner, refit: bool = False) -> None:
        self.recipe, self.workspace, self.runner, self.refit = recipe, workspace, runner, refit
        self.findings, self.logs_notes = Findings(), True
        self._left_out: dict[str, str] = {}
        self._logged: set[Finding] = set()
        self._is_variant = False

    @property
    def outputs(self) -> str:
        """The folder or URL that holds ``<name>/<version>``."""
        given = self.recipe.outputs
        if given is None:
            return str(self.workspace.outputs.parent)
        return given if is_url(given) else str(self.recipe.folder / Path(given).expanduser())

    @cached_property
    def latest(self) -> "Published | None":
        """The dataset's newest release."""
        return latest(self.outputs, self.recipe.name)

    @property
    def inherited(self) -> dict[str, Any]:
        """What the newest release recorded for the next run to build on; nothing, on a refit."""
        return {} if self.refit or self.latest is None else self.latest.manifest["run"]

    @property
    def basins(self) -> dict[str, Basin]:
        return self._sound(self._basins)

    @property
    def gauges(self) -> "dict[str, Gauge]":
        return self._sound(self._gauges)

    @cached_property
    def sites(self) -> dict[str, Site]:
        """The basins that can be fitted."""
        sites = self._sound(self._sites)
        self.log_notes()
        return sites

    @property
    def left_out(self) -> dict[str, str]:
        """Why each basin that has no site has none, such as a record too short to fit."""
        self.check()
        return self._left_out

    @property
    def splits(self) -> dict[str, Split]:
        return {name: site.split for name, site in self.sites.items()}

    @property
    def period(self) -> Period:
        """The days that a release covers: all that any basin has forcing for."""
        return whole_period(self.sites)

    def check(self) -> Findings:
        """Read every input, gathering faults instead of raising them."""
        _ = self._sites
        return self.findings

    def chosen(self, names: Sequence[str] | None, key: str) -> list[str]:
        """Return the basins that the recipe's `key` names, or all if it names none, in their own order."""
        known = list(self.basins)
        self._known(names or (), key)
        return [name for name in known if not names or name in names]

    def _known(self, names: Iterable[str], key: str) -> None:
        for name in names:
            if name not in self._basins:
                raise InputError(f"{key}: there is no basin {name!r}: {suggestion(name, list(self._basins))}")

    def log_notes(self) -> None:
        """Log the notes that are new, with one basin's as the example of each kind."""
        new = [note for note in self.findings.notes if note not in self._logged]
        self._logged.update(new)
        for line in grouped(new, most=1) if self.logs_notes else ():
            log.info("Note: %s", line)

    def expect_fits(self) -> None:
        """Let workers share the reading too, if there is no release to spare them the fits that follow."""
        if not self.inherited and len(self._basins) > 1:
            self.runner.workers.eager = True

    def default_tests(self) -> dict[str, list[str]]:
        """Return the test periods that were chosen rather than given, for later runs to keep."""
        if self.recipe.split.train or self.recipe.split.test:
            return {}
        chosen = {name: [str(day) for day in split.test] for name, split in self.splits.items() if split.test}
        # A basin that is out of this release keeps its test years for when it comes back.
        return self.inherited.get("default_tests", {}) | chosen

    def found_breaks(self) -> dict[str, list[str]]:
        """Return the clear breaks in each basin's training years, for later runs to keep."""
        return {name: list(map(str, site.breaks)) for name, site in self.sites.items() if site.breaks}

    def variant(self, **changes: Any) -> "Study":
        """Replace some keys of the recipe, with validated values, and keep the cache and the workers."""
        other = Study(self.recipe.model_copy(update=changes), self.workspace, self.runner, self.refit)
        vars(other)["latest"] = self.latest
        if not changes.keys() & {"basins", "gauges", "forcing", "covariates", "period", "split", "breaks"}:
            vars(other).update(
                sites=self.sites, _sites=self._sites, _basins=self._basins, _gauges=self._gauges
            )
            other.findings.add(*self.findings.items)
            other._left_out.update(self._left_out)
        other._logged, other.logs_notes, other._is_variant = self._logged, self.logs_notes, True
        return other

    def forcing_from(
        self,
        forcing: Mapping[str, Any],
        period: Period | None = None,
        findings: Findings | None = None,
        *,
        covariates: Mapping[str, Any] | None = None,
        basins: Iterable[str] | None = None,
    ) -> dict[str, Entry]:
        """Build forcing from other sources, for some basins or all. `inputs.load_forcing` opens an entry.

        Faults are raised, or else added to `findings` if that is given, and their basins left out.
        """
        changes = {"forcing": forcing, "covariates": covariates or {}, "period": period}
        known, found = self.basins, Findings() if findings is None else findings
        chosen = [known[name] for name in (known if basins is None else basins)]
        entries = build_forcing(
            self.recipe.model_copy(update=changes), chosen, self.runner, self.workspace.scratch, found
        )
        if findings is None:
            found.raise_errors()
        return entries

    def fit(self) -> Outcome[Fit]:
        """Fit the recipe's model to every basin, or find it in the cache or in the newest release."""
        return Fitting(self).run()

    def map(
        self, stage: str, function: Callable[..., state.State], arguments: Mapping[str, Mapping[str, Any]]
    ) -> Outcome[Entry]:
        """Run ``function(**keywords)`` for each label on the workers, cached by the keywords' content."""
        return self.runner.map(stage, function, arguments)

    def _sound(self, value: Any) -> Any:
        if errors := self.findings.errors:
            raise InputError("\n".join(grouped(errors)))
        return value

    @cached_property
    def _basins(self) -> dict[str, Basin]:
        if not self._is_variant:
            log.info("Reading the inputs.")
        return read_basins(self.recipe, self.runner, self.findings)

    @cached_property
    def _gauges(self) -> "dict[str, Gauge]":
        from reconstruct.io.gauges import read_gauges

        basins = list(self._basins.values())
        return read_gauges(self.recipe.gauges, basins, self.findings, self._left_out) if basins else {}

    @cached_property
    def _sites(self) -> dict[str, Site]:
        from reconstruct.pipeline.study.sites import Joining

        basins, gauges = list(self._basins.values()), self._gauges
        if not basins:
            self._look_for_files()
        days = sum(int(gauge.runoff.days.sum()) for gauge in gauges.values())
        self.runner.workers.gib_each = _WORKER_GIB + _TRAINING_GIB * min(days / 1e6, 1)
        entries = build_forcing(self.recipe, basins, self.runner, self.workspace.scratch, self.findings)
        if basins:
            with self.findings.collecting():
                self._known(self.recipe.breaks.basins, "breaks.basins")
        joining = Joining(self.recipe, self.inherited, self.findings, self._left_out)
        for basin in basins:
            if basin.id in gauges and basin.id in entries:
                joining.add(basin, gauges[basin.id].runoff, entries[basin.id])
        sites = joining.sites()
        if not sites and not self.findings.errors:
            for name, reason in self._left_out.items():
                self.findings.error(reason, name)
        self._compare_axes(sites)
        return sites

    def _look_for_files(self) -> None:
        """Without basins no other input can be read, but it can be found missing."""
        for key, sources in {
            **self.recipe.forcing,
            **self.recipe.covariates,
            "gauges": self.recipe.gauges,
        }.items():
            for source in sources:
                try:
                    source.paths()
                except InputError as fault:
                    self.findings.error(f"{key}: {fault}")

    def _compare_axes(self, sites: Mapping[str, Site]) -> None:
        monthly = [name for name, site in sites.items() if site.step == "monthly"]
        if monthly and len(monthly) < len(sites):
            self.findings.error(
                "its forcing is monthly and others' is daily; give it its own recipe", monthly[0]
            )
        elif monthly:
            self.findings.note("the forcing is not daily, so the release is monthly and from networks alone")
        period = whole_period(sites) if sites else None
        for name, site in sites.items():
            if site.covered != period:
                message = "its forcing covers only {} to {}, so its series are missing on the other days"
                self.findings.note(message.format(*site.covered), name)


@contextmanager
def open_study(
    recipe: RecipeLike = "reconstruct.yaml",
    workspace: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    *,
    refit: bool = False,
    read_only: bool = False,
) -> Iterator[Study]:
    """Open a recipe for work, and keep other commands off its dataset meanwhile.

    Parameters
    ----------
    recipe : path, dict or Recipe
    workspace : path, optional
        Where ``outputs/`` and ``catalogs/`` go. By default, the recipe's folder.
    workers : int, optional
        Local worker processes: by default one for each core, or as many as the memory holds. They start
        only if there is work for them.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the inputs and the workspace.
    refit : bool
        Take neither splits nor models from earlier releases.
    read_only : bool
        Use the workspace's cache but leave the workspace as it is.
    """
    recipe = load_recipe(recipe)
    root = recipe.folder if workspace is None else Path(workspace).expanduser().absolute()
    place = Workspace(root, recipe.name)
    with ExitStack() as stack:
        if read_only:
            spare = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="reconstruct-")))
            cache, place = Cache(spare / "cache", beneath=place.cache), Workspace(root, recipe.name, spare)
        else:
            stack.enter_context(place.held())
            cache = Cache(place.cache)
        remembered = cache.find("checksums", recipe.name)
        digests = Digests(remembered.load() if remembered else None)
        stack.callback(_remember, cache, recipe.name, digests)
        pool = Workers(workers, scheduler, place.scratch)
        stack.callback(pool.close)
        yield Study(recipe, place, Runner(cache, digests, pool), refit)


def _remember(cache: Cache, name: str, digests: Digests) -> None:
    # These only save time, so a disk with no room for them is no fault of the command.
    with suppress(OSError):
        cache.store("checksums", name, state.dumps(digests.known))
