"""The reading stages: basins and band forcing through the cache, and each basin joined to its gauge."""

import shutil
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from reconstruct.core import records
from reconstruct.core.basin import Basin, Case
from reconstruct.core.display import displayed
from reconstruct.core.errors import Finding, Findings, ReconstructError
from reconstruct.core.periods import Observations, Period, Split, Step
from reconstruct.core.records import Dataset
from reconstruct.execution.cache import Entry
from reconstruct.execution.stages import Runner
from reconstruct.models.contract import fitting_view
from reconstruct.models.products import join_products
from reconstruct.pipeline.study.recipe import Recipe


@displayed("site")
@dataclass(frozen=True, eq=False)
class Site:
    """A basin with its gauge record, its split and its forcing, small enough to hand to a worker.

    Attributes
    ----------
    observed : Observations
        The whole record, test years included, in mm/day.
    covered : Period
        The first and last day of the forcing, whose step is `step`.
    consistent : Period
        The part of `covered` that no break of the gauge divides from the training years.
    doubtful : bool
        Whether a break in the record keeps the scores from vouching for the series.
    breaks : dates
        The clear breaks that were found in the training years.
    ungauged : bool
        Whether `observed`, which may then be empty, serves only to score. Its training period is `NO_DAYS`.
    products : dict
        The forcing of further products. Only `Study.with_products` gives a site any.
    """

    basin: Basin
    observed: Observations
    split: Split
    covered: Period
    step: Step
    stored_forcing: Entry
    consistent: Period
    doubtful: bool = False
    breaks: tuple[date, ...] = ()
    ungauged: bool = False
    products: Mapping[str, Entry] = field(default_factory=dict)

    def forcing(self) -> Dataset:
        """Load the band forcing, laid out as `Case.forcing`. A product's start and end count as splices."""
        forcing = load_forcing(self.stored_forcing)
        if not self.products:
            return forcing
        from reconstruct.forcing.splice import with_spans

        products = {name: load_forcing(entry) for name, entry in self.products.items()}
        return with_spans(join_products(forcing, products), products)

    def case(self, until: date | None = None) -> Case:
        """Return what a fit may see: the forcing, up to a day if one is given, and the training record."""
        forcing = self.forcing().sel(time=slice(None, until and until.isoformat()))
        return Case(
            self.basin, forcing, self.observed.within(self.split.train).on_axis(forcing.time.to_numpy())
        )

    def fitting_case(self, until: date) -> Case:
        """Narrow `case` to what a fit may depend on. Without an observation, its forcing is not narrowed."""
        case = self.case(until)
        narrowed = fitting_view(case) if len(case.observed) else case
        return replace(narrowed, basin=unlabelled(self.basin))


@dataclass(frozen=True, eq=False)
class _ReadBasins:
    basins: list[Basin]
    findings: list[Finding]


@dataclass(frozen=True, eq=False)
class _BuiltForcing:
    """One basin's forcing, or None if an error is among the findings."""

    forcing: Dataset | None
    findings: list[Finding]


def load_forcing(entry: Entry) -> Dataset:
    """Load one basin's result of `build_forcing`."""
    return entry.load()["forcing"]


def values_of(forcing: Dataset) -> dict[str, Any]:
    """Return the numbers that a model can read, without what describes them."""
    return {str(name): forcing[name].to_numpy() for name in ("time", *forcing.data_vars)}


def unlabelled(basin: Basin) -> Basin:
    """Drop what no computation reads, so that renaming a basin redoes none."""
    return replace(basin, name="", group="", outlet=None)


def read_basins(recipe: Recipe, runner: Runner, findings: Findings) -> dict[str, Basin]:
    """Load the recipe's basins, or take them from the cache."""
    key = runner.key("basins", recipe.basins.model_copy(update={"carry": ()}))
    if entry := runner.cache.find("basins", key):
        data = entry.read()
    else:
        from reconstruct.basins.load import load_basins

        faults = Findings()
        data = records.dumps(_ReadBasins(load_basins(recipe.basins, faults, runner.each), faults.items))
        runner.digests.confirm([key])
        if not faults.errors:
            runner.cache.store("basins", key, data)
    read = records.loads(data, _ReadBasins)
    findings.add(*read.findings)
    return {basin.id: basin for basin in read.basins}


def forcing_keys(
    recipe: Recipe, basins: Iterable[Basin], runner: Runner, partly: bool = False
) -> dict[str, str]:
    """Name each basin's forcing by all that it is made from."""
    settings = [recipe.forcing, recipe.covariates, recipe.period, recipe.basins.dem, partly]
    return {
        basin.id: runner.key("forcing", [settings, unlabelled(basin)], basin=basin.id) for basin in basins
    }


def build_forcing(
    recipe: Recipe,
    basins: Sequence[Basin],
    runner: Runner,
    scratch: Path,
    findings: Findings,
    partly: bool = False,
) -> dict[str, Entry]:
    """Build the band forcing that the cache lacks, reading each block of a grid once for all basins.

    A basin whose forcing has an error is left out, and the error added to `findings`. With `partly`, it
    need not cover all of the recipe's period.
    """
    keys = forcing_keys(recipe, basins, runner, partly)
    entries = runner.find("forcing", keys)
    if wanted := [basin for basin in basins if basin.id not in entries]:
        from reconstruct.forcing.build import read_forcing

        faults, folder = Findings(), scratch / uuid.uuid4().hex
        folder.mkdir(parents=True)
        jobs = read_forcing(
            recipe.forcing,
            wanted,
            folder,
            faults,
            map=runner.each,
            covariates=recipe.covariates,
            period=recipe.period,
            partly=partly,
            dem=recipe.basins.dem,
        )
        findings.add(*faults.items)
        notes = faults.notes
        tasks = {
            name: partial(_assemble, job, [note for note in notes if note.basin in (None, name)])
            for name, job in jobs.items()
        }
        built = runner.compute("forcing", keys, tasks, brief=True)
        shutil.rmtree(folder)
        if built.failed:
            raise ReconstructError("\n".join(f"basin {name}: {why}" for name, why in built.failed.items()))
        entries |= built.done
    usable = {}
    for name in filter(entries.__contains__, keys):
        stored = entries[name].load(_BuiltForcing)
        findings.add(*stored.findings)
        if stored.forcing is not None:
            usable[name] = entries[name]
        else:
            # The fault may pass while the files stay as they are, as a lost connection does.
            entries[name].path.unlink(missing_ok=True)
    return usable


def _assemble(job: Callable[[], tuple[Dataset | None, list[Finding]]], notes: list[Finding]) -> _BuiltForcing:
    forcing, faults = job()
    return _BuiltForcing(forcing, [*notes, *faults])


def whole_period(sites: Mapping[str, Site]) -> Period:
    """Return the first and the last day of any basin's forcing."""
    return min(site.covered[0] for site in sites.values()), max(site.covered[1] for site in sites.values())


def simulated_basins(sites: Iterable[Site]) -> list[str]:
    """List the basins in which a coupled model runs its simulator. The others get its networks alone."""
    return [site.basin.id for site in sites if site.step == "daily"]
