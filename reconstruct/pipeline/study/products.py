"""Building the forcing of the further products that a recipe uses, and checking it against each site."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from reconstruct.core.errors import Findings
from reconstruct.core.periods import axis_step, covered
from reconstruct.execution.cache import Entry
from reconstruct.execution.stages import Runner
from reconstruct.models.products import product_case
from reconstruct.pipeline.study.inputs import Site, build_forcing, load_forcing, whole_period
from reconstruct.pipeline.study.recipe import Recipe


def read_products(
    recipe: Recipe, sites: Mapping[str, Site], runner: Runner, scratch: Path, findings: Findings
) -> dict[str, dict[str, Entry]]:
    """Return the forcing of each further product, by basin and then by product."""
    products: dict[str, dict[str, Entry]] = {name: {} for name in sites}
    basins, known = [site.basin for site in sites.values()], set(findings.items)
    for product, sources in recipe.further_products.items() if sites else ():
        variant, remarks = (
            recipe.model_copy(update={"forcing": sources, "period": whole_period(sites)}),
            Findings(),
        )
        for name, entry in build_forcing(variant, basins, runner, scratch, remarks, partly=True).items():
            products[name][product] = entry
            _check(sites[name], product, entry, remarks)
        new = (remark for remark in remarks.items if remark not in known)
        findings.add(*(replace(remark, message=f"product {product}: {remark.message}") for remark in new))
    return products


def _check(site: Site, product: str, entry: Entry, findings: Findings) -> None:
    time, name = load_forcing(entry).indexes["time"], site.basin.id
    if axis_step(time) != site.step:
        findings.error(
            f"it is {axis_step(time)} and `forcing` is {site.step}; remove it from `products.use`", name
        )
    elif covered(time)[0] > site.covered[0] or covered(time)[1] < site.covered[1]:
        fitted = product_case(replace(site, products={product: entry}).case(), product)
        effect = (
            "so intervals are wider on other days"
            if fitted
            else "too little of the training years to be fitted"
        )
        findings.note("it covers {} to {}, {}".format(*covered(time), effect), name)
