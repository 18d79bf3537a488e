"""What each kind of result shows. A class names its summary here with `core.display.displayed`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from reconstruct.commands import main_tables
from reconstruct.commands.main_tables import Table
from reconstruct.core.errors import Finding
from reconstruct.core.wording import counted, grouped, listed
from reconstruct.notebook.parts import Picture, Summary

if TYPE_CHECKING:
    import pandas as pd

    from reconstruct.archive.published import Published
    from reconstruct.calibration.sufi2 import Sufi2
    from reconstruct.climate.selection import Ranking
    from reconstruct.commands.compare import Comparison
    from reconstruct.commands.forecast.hindcast import Hindcast
    from reconstruct.commands.forecast.issue import Issue
    from reconstruct.commands.pretrain.pretrain import Pretrained
    from reconstruct.commands.products import ProductRanking
    from reconstruct.commands.project.project import Projection
    from reconstruct.commands.run import RunResult
    from reconstruct.commands.sensitivity import SensitivityResult
    from reconstruct.core.basin import Basin
    from reconstruct.core.periods import Period
    from reconstruct.forecast.forecaster import Forecaster
    from reconstruct.models.swat.simulator import SWAT
    from reconstruct.pipeline.fit.saved import SavedModel
    from reconstruct.pipeline.study.inputs import Site
    from reconstruct.pipeline.study.recipe import Recipe
    from reconstruct.pipeline.study.study import Study


def _days(period: Period | None) -> str:
    return f"{period[0]} to {period[1]}" if period else ""


def _address(file: object) -> str:
    """Notebooks are passed on, so a URL loses its credentials."""
    from reconstruct.archive.redaction import public_text

    return public_text(str(file)) if "://" in str(file) else str(file)


def _problems(reasons: Mapping[str, str], outcome: str = "") -> Summary:
    findings = (Finding("error", outcome + reason, name) for name, reason in reasons.items())
    yield from (f"Problem: {line}" for line in grouped(findings, most=3))


def _basin_facts(basin: Basin) -> dict[str, object]:
    ice, bands = basin.bands.glacier_fraction.sum(), counted(len(basin.bands), "band")
    return {
        "Name": basin.name,
        "Area": f"{basin.area_km2:,.1f} km²" + f", {ice:.1%} of it ice" * bool(ice),
        "Elevation": basin.elevation_m and f"{basin.elevation_m:,.0f} m, in {bands}",
        "Drains to": basin.downstream,
    }


def message_table(table: pd.DataFrame) -> Summary:
    yield table.attrs.get("title", "")
    yield Table("", table, most=20)


def damaged_files(faults: list[str]) -> Summary:
    yield f"The release has {counted(len(faults), 'fault')}" if faults else "Every file matches its checksum"
    yield from faults[:20]


def recipe(recipe: Recipe) -> Summary:
    yield f"{recipe.name}, with the model {recipe.model.kind}"
    sections = [name for name in type(recipe).model_fields if name in recipe.model_fields_set]
    yield {
        "Folder": recipe.folder,
        "Basins": _address(recipe.basins.file),
        "Forcing": ", ".join(recipe.forcing),
        "Gauges": listed(_address(source.file) for source in recipe.gauges) or "none",
        "Period": _days(recipe.period),
        "Published fit": "on all observed years" if recipe.final_fit else "on the training years",
        "Keys given": ", ".join(sections),
    }


def study(study: Study) -> Summary:
    import pandas as pd

    yield f"the inputs of {study.recipe.name}"
    rows = [
        {"basin": name, "name": site.basin.name, "area_km2": site.basin.area_km2}
        | {"downstream": site.basin.downstream, **_gauge_facts(site)}
        for name, site in study.sites.items()
    ]
    yield {"Period": _days(study.period), "Forcing": ", ".join(study.recipe.forcing)}
    yield Table(counted(len(rows), "basin"), pd.DataFrame(rows).rename(columns=str.lower))
    yield from _problems(study.left_out, "it is left out: ")


def _gauge_facts(site: Site) -> dict[str, object]:
    return {
        "Gauge": "ungauged" if site.ungauged else site.observed.step,
        "Training": "" if site.ungauged else _days(site.split.train),
        "Test": _days(site.split.test),
    }


def site(site: Site) -> Summary:
    yield f"basin {site.basin.id}, " + ("ungauged" if site.ungauged else f"with a {site.observed.step} gauge")
    from reconstruct.notebook.figures import site_figure

    yield _basin_facts(site.basin) | {"Forcing": f"{site.step}, {_days(site.covered)}"} | _gauge_facts(site)
    yield Picture("The basin's climate and its observed days", site_figure(site))


def saved_model(saved: SavedModel) -> Summary:
    yield f"{saved.model.kind} of basin {saved.basin.id}, from {', '.join(saved.inputs)}"
    years = "{} to {}".format(*saved.postprocessor.main.years)
    yield _basin_facts(saved.basin) | {
        "Fitted to": "no observation of this basin" if saved.ungauged else f"observations of {years}",
        "Needs": ", ".join(f"{name} ({units})" for name, units in saved.inputs.items()),
    }


def release(release: Published) -> Summary:
    yield f"Release {release.name} {release.version}"
    yield from _release_contents(release)


def _release_contents(release: Published) -> Summary:
    about = release.description
    yield {
        "Location": _address(release.url),
        "Period": _days(about.period),
        "Basins": listed(about.basins),
        "Stores": ", ".join(about.stores),
        "Tables": ", ".join(about.tables),
    }
    yield from _changes(release) if "flow_change_spread" in about.tables else _reconstruction(release)
    yield from _problems(about.missing, "it is missing from the release: ")


def _reconstruction(release: Published) -> Summary:
    from reconstruct.report.figures.release import basin_figure

    yield (skill := main_tables.skill(release))
    basin = str(skill.rows["nse"].isna().idxmin())
    yield Picture(f"The flow of basin {basin}", basin_figure(release, basin))


def _changes(release: Published) -> Summary:
    from reconstruct.report.figures.climate import projection_figures

    if len((changes := main_tables.mean_flow_changes(release)).rows):
        yield changes
        yield Picture("The changes of flow", projection_figures(release)["changes"])


def run(result: RunResult) -> Summary:
    state = "newly published" if result.written else "unchanged"
    missing = f", {counted(len(result.missing), 'basin')} missing" * bool(result.missing)
    yield f"{result.release.name} {result.release.version}, {state}{missing}"
    yield from _release_contents(result.release)


def projection(result: Projection) -> Summary:
    yield from run(result)
    yield from (f"Climate model {name} is left out: {why}" for name, why in result.left_out.items())


def climate_ranking(ranking: Ranking) -> Summary:
    yield f"{counted(ranking.ranks['climate_model'].nunique(), 'climate model')} against observations"
    from reconstruct.report.figures.climate import taylor_diagram

    yield Table("Each method's best models", ranking.sets)
    yield Picture("A Taylor diagram", taylor_diagram(ranking.ranks))


def comparison(result: Comparison) -> Summary:
    yield f"{listed(map(str, result.scores['model'].unique()))} in " + _basins_of(result.scores)
    from reconstruct.notebook.figures import nse_figure

    yield Table("Ranking on validation years", result.ranking)
    period = "test" if (result.scores["period"] == "test").any() else "validation"
    scores = result.scores[result.scores["period"] == period]
    title = f"{period.title()} years, before correction"
    yield Picture("Each model's NSE", nse_figure(scores, "model", title))
    yield from _problems(result.problems)
    yield f"Tables, series and figures are in {result.folder}"


def _basins_of(table: pd.DataFrame) -> str:
    return counted(table["basin"].nunique() if len(table) else 0, "basin")


def product_ranking(result: ProductRanking) -> Summary:
    at_stations = ", and at weather stations" * bool(len(result.weather))
    yield f"forcing products in {_basins_of(result.by_basin)}{at_stations}"
    from reconstruct.notebook.figures import nse_figure

    yield from main_tables.product_rankings(result)
    if len(result.by_basin):
        step = "daily" if (result.by_basin["step"] == "daily").any() else "monthly"
        scores = result.by_basin[result.by_basin["step"] == step]
        yield Picture("Each product's NSE", nse_figure(scores, "product", f"Validation years, {step}"))
    yield from _problems(result.problems)
    yield f"The scores of every station and basin are in {result.folder}"


def sensitivity(result: SensitivityResult) -> Summary:
    yield f"the parameters of {counted(len(result.folders), 'basin')}"
    yield main_tables.posteriors(result.summary)
    for name, folder in list(result.folders.items())[:1]:
        yield f"Basin {name}, whose tables and figures are in {folder}"
        yield from result.notes.get(name, [])
        yield from (Picture("The ranks of the parameters", file) for file in folder.glob("ranks.png"))
    yield from _problems(result.problems)


def swat(simulator: SWAT) -> Summary:
    import pandas as pd

    space, days = simulator.space, _days((simulator.time[0].date(), simulator.time[-1].date()))
    yield f"{simulator.area_km2:,.1f} km², {days}"
    ranges = pd.DataFrame({"change": space.names, "lower": space.lower, "upper": space.upper})
    yield Table("The changes that a parameter set holds", ranges, most=30)


def sufi2(fit: Sufi2) -> Summary:
    yield f"{counted(len(fit.parameters), 'parameter')} after {counted(len(fit.rounds), 'round')} of SUFI-2"
    from reconstruct.report.figures.swat import ppu_figure

    yield Table("Scores", fit.scores)
    yield from ["The 95PPU holds fewer of the observations than was asked."] * (not fit.brackets)
    yield Table("Parameters", fit.parameters, most=30)
    yield Picture("The 95PPU and the best run", ppu_figure(fit, show_observed=fit.licensed))


def forecaster(model: Forecaster) -> Summary:
    yield f"{model.variant} of basin {model.basin.id}"
    yield _basin_facts(model.basin) | {"Trained on": _days(model.trained)}
    yield Table("NSE on validation years", model.validation())


def issue(issued: Issue) -> Summary:
    yield f"forecasts for {_basins_of(issued.table)}"
    import pandas as pd

    from reconstruct.report.figures.forecast import forecast_figure

    if len(issued.table):
        yield main_tables.forecasts(issued.table)
        name, first = next(iter(issued.table.groupby("basin", sort=False)))
        figure = forecast_figure(first, f"Basin {name}", observed=pd.Series(dtype=float), thresholds={})
        yield Picture(f"The forecast of basin {name}", figure)
    yield from _problems(issued.problems)
    yield f"The table and every basin's plot are in {issued.folder}"


def hindcast(past: Hindcast) -> Summary:
    yield f"forecasts from every test day of {_basins_of(past.scores)}"
    from reconstruct.report.figures.forecast import skill_figure

    if len(past.scores):
        yield main_tables.hindcast_scores(past.scores)
        yield Picture("Skill and coverage by lead", skill_figure(past.scores, past.reliability, "Test years"))
    yield from _problems(past.problems)
    yield f"The forecasts and their scores are in {past.folder}"


def pretrained(result: Pretrained) -> Summary:
    yield str(result.path)
    if len(result.scores):
        yield main_tables.left_out_scores(result.scores)
