"""What a release was made from: names for the recipe's inputs as a whole, by file and by basin."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from pydantic import BaseModel

from reconstruct.archive.manifest import WITHHELD, Fingerprints
from reconstruct.core.source import Files, input_files, is_url
from reconstruct.evaluation.disclosure import whole_blocks
from reconstruct.pipeline.publish.private import private_content
from reconstruct.pipeline.study.inputs import values_of
from reconstruct.pipeline.study.study import Study

_INPUTS = ("basins", "forcing", "covariates", "gauges")
#: What the files under each key of a recipe give. Those under any other key give what its section does.
_USES = {
    "dem": "elevation",
    "glaciers": "glaciers",
    "thickness": "ice thickness",
    "mass_balance": "measured mass balances",
    "land_cover": "land cover",
    "project": "the SWAT project",
    "soils": "soils",
    "pretrained": "the pretrained networks",
}


def sources_in(settings: object, use: str = "") -> Iterator[tuple[str, Files]]:
    """Yield every source in some settings, at any depth, with what it gives."""
    if isinstance(settings, Files):
        yield use, settings
    if isinstance(settings, BaseModel | Mapping):
        for key, part in dict(settings).items():
            yield from sources_in(part, _USES.get(key, use))
    elif isinstance(settings, list | tuple):
        for part in settings:
            yield from sources_in(part, use)


def run_key(study: Study) -> str:
    """Name the code, the recipe and the content of its input files, without parsing any of them.

    What the private series hold counts too, so that a run restores them if they are lost or out of date.
    """
    recipe = study.recipe
    keys = (*_INPUTS, "name", "period", "metadata", "analysis")
    settings = {key: getattr(recipe, key) for key in keys} | recipe.method
    credits = [files.credit for _, files in sources_in(recipe)]
    inputs = [settings, recipe.further_products, credits, private_content(study)]
    if not (recipe.basins.only or recipe.basins.where):
        return study.runner.key("run", inputs)
    # A few basins of a large data set must not cost the checksums of all the others' files.
    return study.runner.digests.of([study.runner.key("run", inputs, basin=name) for name in study.basins])


def input_checksums(study: Study, *more: object) -> dict[str, str]:
    """Give each input file's SHA-256, by its path from the recipe's folder. `more` are further settings."""
    recipe, checksums = study.recipe, {}
    sections = [recipe.basins, *recipe.forcing.values(), *recipe.covariates.values(), recipe.model, *more]
    sections += [sources for forcing in recipe.further_products.values() for sources in forcing.values()]
    restricted = any(gauge.restricted for gauge in study.gauges.values())
    for section in (*recipe.gauges, *sections):
        # A checksum lets anyone test guesses at a file's last line. Later sections put theirs back.
        withheld = restricted and section in recipe.gauges
        for basin in study.sites if "{basin}" in repr(section) else [None]:
            for path in input_files(section, basin):
                inside = not is_url(path) and Path(path).is_relative_to(recipe.folder)
                name = Path(path).relative_to(recipe.folder).as_posix() if inside else path
                checksums[name] = WITHHELD if withheld else study.runner.digests.file(path)
    return checksums


def fingerprints(study: Study) -> dict[str, Fingerprints]:
    """Hash, for each basin, each thing that its values depend on."""
    digests = study.runner.digests
    settings, code = digests.of(study.recipe.method), study.runner.key("code", study.recipe.model.revisions())
    gauges = {
        name: whole_blocks(site.observed, study.gauges[name].licensed) for name, site in study.sites.items()
    }
    return {
        name: Fingerprints(
            gauge=digests.of(["ungauged", gauges[name]] if site.ungauged else gauges[name]),
            forcing=digests.of(values_of(study.with_products(site).forcing())),
            basin=digests.of([site.basin, below] if (below := site.basin.downstream) else site.basin),
            test_period=digests.of(site.split.test),
            settings=settings,
            code=code,
        )
        for name, site in study.sites.items()
    }
