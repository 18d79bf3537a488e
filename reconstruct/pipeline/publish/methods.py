"""The paragraph in which a release says how it was made, for a paper's methods."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version

from reconstruct.archive.manifest import Methods
from reconstruct.bias_correction.contract import Correction
from reconstruct.bias_correction.validated import CrossValidated
from reconstruct.climate.settings import Climate, ProjectionRecord
from reconstruct.core.credits import if_known, known
from reconstruct.core.periods import Period
from reconstruct.core.wording import joined, listed
from reconstruct.models.conceptual import Conceptual, simulator_of
from reconstruct.models.contract import Model
from reconstruct.models.ensemble.settings import CoupledSettings
from reconstruct.models.hbv.model import Hbv
from reconstruct.models.hbv.regions import region_at
from reconstruct.models.paper import Paper
from reconstruct.models.swat.model import Swat
from reconstruct.pipeline.publish.credits import InputCitations
from reconstruct.pipeline.study.inputs import Site
from reconstruct.pipeline.study.study import Study

log = logging.getLogger(__name__)

#: The sets behind the shipped weights, and what they are made of. See docs/methods/model-card.md.
_PRETRAINING = ("camels-us", "camels-ch", "mopex", "caravan")
_BEHIND_THOSE = (
    *("camels-us-attributes", "maurer", "daymet", "era5-land"),
    *("camels-aus", "camels-br", "camels-cl", "camels-gb", "hysets"),
)
_SEARCHES = {"evolution": "differential evolution", "sufi2": "SUFI-2"}
_NETWORKS = {"lstm": "LSTM", "bilstm": "bidirectional LSTM", "bilstm-paper": "bidirectional LSTM"}
_STEPS = {
    "gamma": "gamma distribution mapping",
    "linear_scaling": "linear scaling",
    "zero_flow": "a threshold for zero flow",
    "loci": "local intensity scaling",
    "power": "a power transformation",
    "quantile": "empirical quantile mapping",
    "quantile_delta": "quantile delta mapping",
}


def reconstruction_methods(study: Study, basins: Sequence[str]) -> Methods:
    """Describe the reconstruction of some basins, and credit all that it draws on."""
    citations, sites = InputCitations(basins=basins), [study.sites[basin] for basin in basins]
    first, last = study.period
    sentences = [
        f"{_subject(sites)} was reconstructed for {first.year}-{last.year} with {_software()}.",
        *_simulation(study, sites, citations),
        "The 90% prediction intervals are quantile regressions of errors on left-out data.",
        "Floods, droughts and trends were computed on realisations: the simulated series with errors of "
        "realistic size and persistence added.",
    ]
    if not all(site.ungauged for site in sites):
        sentences.append(
            "The variable discharge holds no observed value; discharge_filled updates it with those "
            "observations, of any period, that may be published."
        )
    return _methods(sentences, citations)


def projection_methods(
    study: Study, basins: Sequence[str], settings: Climate, record: ProjectionRecord
) -> Methods:
    """Describe the projections of some basins. The `study` is that of the model that is projected."""
    citations, sites = InputCitations(basins=basins), [study.sites[basin] for basin in basins]
    models = record.climate_models
    origins = [
        words
        for sources in settings.forcing.values()
        for source in sources
        for model in models
        for words in citations.source("climate projections", source, model=model)
        if words not in models
    ]
    merging = f", and merged into one series by {_spaced(record.ensemble)} regression"
    first, last = record.calibration or record.baseline
    sentences = [
        f"{_subject(sites)} was projected under {joined(settings.scenarios)} with {_software()}.",
        f"The weather of {joined(models)}, from {joined(origins)}, "
        f"was adjusted by {_STEPS.get(record.adjustment, _spaced(record.adjustment))} to the forcing of "
        f"{first}-{last}{merging * (record.ensemble != 'separate')}.",
        *_simulation(study, sites, citations),
        "Changes are from each run's own {}-{}.".format(*record.baseline),
        "Their variance was divided among scenarios, climate models, the flow model's members and natural "
        "variability.",
    ]
    return _methods(sentences, citations)


def _methods(sentences: Iterable[str], citations: InputCitations) -> Methods:
    credits = sorted(citations.credits(), key=lambda item: (item.kind == "method", item.use == "pretraining"))
    if unstated := [item.credit.name for item in credits if item.kind == "unstated"]:
        message = "Note: the release cannot credit %s. Give each source a `credit`; that refits nothing."
        log.info(message, listed(unstated))
    return Methods(" ".join(sentences), credits)


def _subject(sites: Sequence[Site]) -> str:
    step = "Daily" if sites[0].step == "daily" else "Monthly"
    return f"{step} discharge of {_basins(len(sites))}"


def _basins(count: int) -> str:
    return "one basin" if count == 1 else f"{count} basins"


def _software() -> str:
    return f"streamflow-reconstruct {version('streamflow-reconstruct')}"


def _spaced(kind: str) -> str:
    return kind.replace("_", " ")


def _simulation(study: Study, sites: Sequence[Site], citations: InputCitations) -> Iterator[str]:
    """Yield the sentences on the inputs, the model and its fit."""
    recipe = study.recipe
    yield f"The forcing was {citations.weather(recipe.forcing)}."
    candidates = recipe.products.candidates if recipe.products else {}
    for name in recipe.further_products:
        weather = citations.weather(candidates[name], if_known(name))
        yield f"The model was also fitted to {weather}, and that flow was blended in."
    if recipe.covariates:
        yield f"Further inputs were {citations.weather(recipe.covariates)}."
    if formula := if_known(sites[0].forcing().attrs["pet_method"]):
        cited = citations.cite("potential evaporation", formula, "method")
        yield f"Potential evaporation was computed by {joined(cited)}."
    origins = citations.section("the model", recipe.model) | citations.section("the basins", recipe.basins)
    basins = joined(origins.pop("the basins"))
    others = "".join(f"; {use} from {joined(words)}" for use, words in origins.items())
    yield f"The basins were taken from {basins}{others}."
    if recipe.basins.dem:
        yield f"Each basin was divided into elevation bands of {recipe.basins.band_m:g} m."
    yield from _model(recipe.model, sites, citations)
    yield from _fit(study, sites, citations)


def _model(model: Model, sites: Sequence[Site], citations: InputCitations) -> Iterator[str]:
    simulator = simulator_of(model)
    if isinstance(model, Conceptual):
        about = f", the mean of several runs of {_calibrated(model, citations)}"
    elif isinstance(model, CoupledSettings):
        about = f", an ensemble of {_ensemble(model, citations)}"
    elif isinstance(model, Paper):
        about = f", an LSTM network for each basin, the best of {model.trials} trials of a Bayesian search"
    else:
        about = ""
    yield f'The model was "{model.kind}"{about}.'
    if isinstance(simulator, Swat) and simulator.weather == "project":
        yield "SWAT ran on the weather of its own project."
    regions = [region_at(site.basin.lat, site.basin.lon) for site in sites if site.basin.glacier]
    if regions and isinstance(simulator, Hbv):
        rates = [known(region.source.replace(" et al. ", "-")) for region in regions]
        yield f"Glacier ice was held to the published {joined(citations.cite('glacier history', rates))}."


def _calibrated(simulator: Conceptual, citations: InputCitations) -> str:
    name = joined(citations.cite("the model", if_known(simulator.kind), "method")) or simulator.kind
    return f"{name}, which was calibrated by {_SEARCHES[simulator.search]}"


def _ensemble(model: CoupledSettings, citations: InputCitations) -> str:
    parts = []
    if model.pretrained is True:
        sets = joined(citations.cite("pretraining", map(known, _PRETRAINING)))
        citations.cite("pretraining", map(known, _BEHIND_THOSE))
        parts.append(f"neural networks pretrained on {sets}")
    elif model.pretrained:
        parts.append("pretrained neural networks")
    if model.roles:
        kinds = joined(_NETWORKS.get(role.adapted(model.network).kind, "neural") for role in model.roles)
        parts.append(f"{kinds} networks trained on {'all basins' if model.pooled else 'each basin'}")
    if model.base is None:
        return joined(parts)
    link = "blended" if model.blend else "coupled"
    return f"{joined(parts)}, {link} with {_calibrated(model.base, citations)}"


def _fit(study: Study, sites: Sequence[Site], citations: InputCitations) -> Iterator[str]:
    recipe, gauged = study.recipe, [site for site in sites if not site.ungauged]
    if origin := citations.gauges(study):
        yield f"Observed discharge was taken from {origin}."
    if gauged:
        folds = getattr(recipe.model, "folds", None)
        tests = [site.split.test for site in gauged if site.split.test]
        some = f" in {_basins(len(tests))}" * (len(tests) < len(gauged))
        yield (
            f"The model was fitted to the gauge{'s' * (len(gauged) > 1)} of {_basins(len(gauged))} on "
            f"{_years([site.split.train for site in gauged])}"
            + (f", with {folds}-fold cross-validation" if folds else "")
            + (f", and tested{some} on {_years(tests)}, which that fit did not see." if tests else ".")
        )
    if gauged and recipe.final_fit:
        yield "The scores are from that fit; the series are from a final fit that includes the test years."
    if recipe.members == "posterior":
        yield "The GLUE runs were drawn from the parameters' posterior, sampled by DREAM."
    if gauged and recipe.correction.steps:
        yield f"The fitted flow was corrected by {joined(map(_correction, recipe.correction.steps))}."
    if ungauged := len(sites) - len(gauged):
        yield (
            f"For {_basins(ungauged)}, treated as ungauged, nothing was fitted to a local record: the "
            "pretrained networks were adapted from nearby and similar gauged basins."
        )


def _years(periods: Sequence[Period]) -> str:
    """Name a period that all basins share, or else the span of theirs."""
    first, last = min(period[0] for period in periods), max(period[1] for period in periods)
    is_whole = (first.month, first.day, last.month, last.day) == (1, 1, 12, 31)
    if len(set(periods)) > 1:
        return f"periods that differ by basin, between {first.year} and {last.year}"
    return f"{first.year}-{last.year}" if is_whole else f"the period from {first} to {last}"


def _correction(step: Correction) -> str:
    if isinstance(step, CrossValidated):
        return f"cross-validated {_correction(step.step)}"
    kind = getattr(step, "kind", "")
    return _STEPS.get(kind, _spaced(kind))
