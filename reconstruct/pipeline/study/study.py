"""One recipe at work: its inputs, its newest release, and the cache and workers that commands go through."""

import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from reconstruct.archive.published import Published
from reconstruct.archive.versions import latest
from reconstruct.core import records
from reconstruct.core.basin import Basin
from reconstruct.core.display import displayed
from reconstruct.core.errors import Finding, Findings, InputError
from reconstruct.core.periods import Period
from reconstruct.core.source import downloading_to, is_url
from reconstruct.core.wording import grouped
from reconstruct.execution.cache import Cache, Entry
from reconstruct.execution.digests import Digests
from reconstruct.execution.interrupts import lasting_interrupts
from reconstruct.execution.stages import Outcome, Runner
from reconstruct.execution.workers import Workers
from reconstruct.pipeline.study.history import RunRecord
from reconstruct.pipeline.study.inputs import Site, build_forcing, whole_period
from reconstruct.pipeline.study.products import read_products
from reconstruct.pipeline.study.reading import KEYS, Reading
from reconstruct.pipeline.study.recipe import Recipe, RecipeLike, load_recipe
from reconstruct.pipeline.study.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

    from reconstruct.io.gauges import Gauge

log = logging.getLogger(__name__)

Input = TypeVar("Input")

NEEDS_GAUGES = "every basin is ungauged, and this needs records to fit; see `gauges` and `basins.ungauged`"


@displayed("study")
@dataclass(eq=False)
class Study:
    """A recipe's basins, gauges and sites, each read when it is first asked for.

    Open one with `open_study`. Asking for an input raises one `InputError` that lists every fault.

    Attributes
    ----------
    outputs : str
        The folder or URL that holds ``<name>/<version>``.
    findings : Findings
        The errors and notes of all that has been read.
    logs_notes : bool
        False for a caller that shows the notes itself.
    """

    recipe: Recipe
    workspace: Workspace
    runner: Runner
    outputs: str
    refit: bool
    findings: Findings
    _reading: Reading
    _latest: Callable[[], Published | None]
    _logged: set[Finding] = field(default_factory=set)
    _looked_at: int = field(default=0, init=False)
    logs_notes: bool = True

    @property
    def latest(self) -> Published | None:
        """The dataset's newest release."""
        return self._latest()

    @property
    def inherited(self) -> RunRecord:
        """What the newest release recorded for the next run to build on; nothing, on a refit."""
        return self._reading.inherited()

    @property
    def basins(self) -> dict[str, Basin]:
        """The basins by id, with their elevation bands and ice."""
        return self._sound(self._reading.basins)

    @property
    def carried(self) -> "pd.DataFrame | None":
        """The columns of ``basins.carry``, under their names in a release and indexed by basin."""
        return self._sound(self._reading.carried)

    @property
    def gauges(self) -> "dict[str, Gauge]":
        """The checked records of the basins that have one, and an empty one for other ungauged basins."""
        return self._sound(self._reading.gauges)

    @property
    def sites(self) -> dict[str, Site]:
        """The basins that can be simulated, each with its record, split and forcing."""
        sites = self._sound(self._reading.sites)
        self.log_notes()
        return sites

    @property
    def gauged(self) -> dict[str, Site]:
        """The sites that are fitted to a record of their own."""
        return {name: site for name, site in self.sites.items() if not site.ungauged}

    @property
    def left_out(self) -> dict[str, str]:
        """Why each basin that has no site has none, such as a record too short to fit."""
        self.check()
        return self._reading.left_out

    @property
    def period(self) -> Period:
        """The days that a release covers: all that any basin has forcing for."""
        return whole_period(self.sites)

    def check(self) -> Findings:
        """Read every input, gathering faults instead of raising them."""
        _ = self._products
        return self.findings

    def with_products(self, site: Site) -> Site:
        """Give a site the further products of ``products.use``, as the recipe's `fitted_model` needs them."""
        return replace(site, products=self._sound(self._products)[site.basin.id])

    @cached_property
    def _products(self) -> dict[str, dict[str, Entry]]:
        return read_products(
            self.recipe, self._reading.sites, self.runner, self.workspace.scratch, self.findings
        )

    def chosen(self, names: Sequence[str] | None, key: str) -> list[str]:
        """Return the basins that the recipe's `key` names, or else all, for work that needs their records."""
        gauges = self.gauges if self.recipe.basins.ungauged else {}
        unrecorded = {name for name, gauge in gauges.items() if not len(gauge.runoff)}
        known = [name for name in self.basins if not (self.recipe.names_ungauged(name) or name in unrecorded)]
        for name in names or ():
            self._reading.require(name, key)
            if name not in known:
                raise InputError(
                    f"{key}: basin {name} is ungauged, and this needs its record; remove it there"
                )
        if not known:
            raise InputError(NEEDS_GAUGES)
        return [name for name in known if not names or name in names]

    def why_not_gauged(self, name: str) -> str:
        """Tell why a basin is not among the `gauged`."""
        return self.left_out.get(name, "it is ungauged, and this needs a record that can be fitted")

    def log_notes(self) -> None:
        """Log the notes that are new, with one basin's as the example of each kind."""
        if self._looked_at == self.findings.count:
            return
        self._looked_at = self.findings.count
        new = [note for note in self.findings.notes if note not in self._logged]
        self._logged.update(new)
        for line in grouped(new, most=1) if self.logs_notes else ():
            log.info("Note: %s", line)

    def expect_fits(self) -> None:
        """Let workers share the reading too, if there is no release to spare them the fits that follow."""
        if not self.inherited.content and len(self._reading.basins) > 1:
            self.runner.workers.eager = True

    def choose_device(self) -> None:
        """Let the tasks that follow train their networks where the recipe's ``device`` says."""
        self.runner.workers.choose_device(self.recipe.device)

    def variant(self, **changes: Any) -> Self:
        """Replace some keys of the recipe, with validated values, and keep the cache and the workers."""
        recipe = self.recipe.model_copy(update=changes)
        if not changes.keys() & KEYS:
            return replace(self, recipe=recipe, findings=self._sound(Findings(self.check().items)))
        reading = replace(self._reading, recipe=recipe, findings=Findings(), left_out={}, quiet=True)
        return replace(self, recipe=recipe, findings=reading.findings, _reading=reading)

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
        recipe, known = self.recipe.model_copy(update=changes), self.basins
        chosen = [known[name] for name in (known if basins is None else basins)]
        faults = Findings() if findings is None else findings
        entries = build_forcing(recipe, chosen, self.runner, self.workspace.scratch, faults)
        if findings is None:
            faults.raise_errors()
        return entries

    def map(
        self, stage: str, function: Callable[..., object], arguments: Mapping[str, Mapping[str, Any]]
    ) -> Outcome[Entry]:
        """Run a function on the workers, once for each label, unless the cache has its result.

        Parameters
        ----------
        stage : str
            The work's name in the cache and in the log.
        function : callable
            It takes keywords and returns a record, or plain data.
        arguments : dict
            Each label's keywords. Their content names the result in the cache.

        Returns
        -------
        Outcome
            ``done`` has each label's entry, whose ``load`` gives the result, and ``failed`` each reason.
        """
        return self.runner.map(stage, function, arguments)

    def _sound(self, value: Input) -> Input:
        if errors := self.findings.errors:
            raise InputError("\n".join(grouped(errors)))
        return value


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
        As `load_recipe` takes it.
    workspace : path, optional
        Where ``outputs/``, ``catalogs/`` and ``private/`` go. By default, the recipe's folder.
    workers : int, optional
        Local worker processes: by default one for each core, or as many as the memory holds. They start
        only if there is work for them.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the inputs and the workspace.
    refit : bool
        Take neither splits nor models from earlier releases.
    read_only : bool
        Use the workspace's cache but leave the workspace as it is.

    Yields
    ------
    Study
        Its ``basins``, ``gauges`` and ``sites`` are read when they are first asked for.

    Raises
    ------
    InputError
        If the recipe is not valid, or the workspace cannot be written.
    """
    recipe = load_recipe(recipe)
    if recipe.fetch:
        recipe.fetch.refuse_unfetched(recipe.folder)
    root = recipe.folder if workspace is None else Path(workspace).expanduser().absolute()
    place, outputs = Workspace(root, recipe.name), recipe.outputs or str(root / "outputs")
    outputs = outputs if is_url(outputs) else str(recipe.folder / Path(outputs).expanduser())
    with lasting_interrupts(), ExitStack() as stack:
        if read_only:
            spare = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="reconstruct-")))
            results, place = Cache(spare / "cache", beneath=place.cache), Workspace(root, recipe.name, spare)
        else:
            stack.enter_context(place.held())
            results = Cache(place.cache)
        stack.enter_context(downloading_to(place.scratch))
        remembered = results.find("checksums", recipe.name)
        digests = Digests(remembered.load() if remembered else None)
        stack.callback(_remember, results, recipe.name, digests)
        runner = Runner(results, digests, Workers(workers, scheduler, place.scratch))
        stack.callback(runner.workers.close)
        newest = cache(partial(latest, outputs, recipe.name))
        inherited = cache(lambda: run_record(None if refit else newest()))
        reading = Reading(recipe, runner, place.scratch, inherited)
        yield Study(recipe, place, runner, outputs, refit, reading.findings, reading, newest)


def run_record(release: Published | None) -> RunRecord:
    return records.build(RunRecord, release.description.run if release else {})


def _remember(results: Cache, name: str, digests: Digests) -> None:
    # These only save time, so a disk with no room for them is no fault of the command.
    with suppress(OSError):
        results.store("checksums", name, records.dumps(digests.known))
