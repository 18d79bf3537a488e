"""The climate models of a recipe: reading and checking them, and choosing those that are projected."""

from collections.abc import Mapping
from dataclasses import dataclass

import xarray as xr

from reconstruct.climate.reading import Ensemble, Loader, read_ensemble
from reconstruct.climate.selection import OVERALL, Ranking
from reconstruct.climate.settings import Climate
from reconstruct.climate.sources import Sources
from reconstruct.climate.weather import products_in
from reconstruct.core.errors import Findings, InputError
from reconstruct.execution.cache import Entry
from reconstruct.pipeline.study.inputs import Site, load_forcing
from reconstruct.pipeline.study.study import Study


@dataclass(frozen=True)
class _CachedForcing:
    """A `Loader` that can be hashed, and handed to a worker."""

    entry: Entry

    def __call__(self) -> xr.Dataset:
        return load_forcing(self.entry)


def climate_of(study: Study) -> Climate:
    if study.recipe.climate is None:
        raise InputError(
            "the recipe has no `climate` section; add one with `scenarios`, such as [ssp245, ssp585], "
            "and `forcing`, whose files may hold {model} and {scenario}"
        )
    return study.recipe.climate


def check_inputs(study: Study) -> None:
    """Add to the study's findings what would stop `project`, as errors, or cost it a model, as notes.

    One basin stands for all, since a climate model's files are the same for each, and far larger than the
    forcing. What is read stays in the cache.
    """
    findings = study.findings
    with findings.collecting():
        ensemble = read_climate(study, dict([next(iter(study.sites.items()))]), findings)
        choose_models(ensemble, None, climate_of(study), findings)
        note_left_out(ensemble, findings)


def read_climate(study: Study, sites: Mapping[str, Site], notes: Findings) -> Ensemble:
    """Read and screen the climate models for some basins."""

    def read(sources: Sources, faults: Findings) -> dict[str, Loader]:
        entries = study.forcing_from(sources, findings=faults, basins=sites)
        return {name: _CachedForcing(entry) for name, entry in entries.items()}

    reference = {name: site.forcing for name, site in sites.items()}
    return read_ensemble(climate_of(study), [site.basin for site in sites.values()], reference, read, notes)


def note_left_out(ensemble: Ensemble, notes: Findings) -> None:
    for model, reason in ensemble.left_out.items():
        notes.note(f"climate model {model} is left out: {reason}")


def note_short_products(study: Study, ensemble: Ensemble, notes: Findings) -> None:
    """Name the further products that a climate model cannot be adjusted to, which the blend does without."""
    first, last = years = ensemble.start, ensemble.calibration[1]
    for name, site in study.sites.items() if study.recipe.further_products else ():
        usable = products_in(study.with_products(site).forcing(), years)
        for product in sorted(study.recipe.further_products.keys() - usable):
            notes.note(f"product {product} is not projected, since it lacks some of {first}-{last}", name)


def choose_models(
    ensemble: Ensemble, ranking: Ranking | None, settings: Climate, notes: Findings
) -> dict[str, list[str]]:
    """Name the models to run, under "all", or those to merge for each variable."""
    merging = settings.ensemble != "separate"
    if not merging and settings.select == "all":
        return {OVERALL: list(ensemble.runs)}
    usable = [model for model, runs in ensemble.runs.items() if runs.keys() >= set(settings.scenarios)]
    if not usable:
        raise InputError(
            "no climate model has every scenario, as selecting and merging need; "
            "set `select: all` and `ensemble: separate`"
        )
    if lacking := sorted(set(ensemble.runs) - set(usable)):
        notes.note(f"{', '.join(lacking)} cannot be selected or merged, for lack of a scenario")
    variables = [name for name in ensemble.observed if name in ("tas", *settings.forcing)]
    chosen = {}
    for name in variables if merging else [OVERALL]:
        having = [model for model in usable if name in (OVERALL, *ensemble.modelled[model])]
        if ranking is not None and settings.select != "all":
            ranked = name if name in ranking.ranks["variable"].array else OVERALL
            order = ranking.best(settings.select, len(ensemble.runs), ranked)
            having = [model for model in order if model in having][: settings.keep]
        if having:
            chosen[name] = sorted(having)
    return chosen
