"""Reading every run of every climate model, and leaving out those that cannot be right."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import xarray as xr

from reconstruct.climate.screening import RegionalWeather, screened
from reconstruct.climate.settings import HISTORICAL, Climate, Years, has_temperature
from reconstruct.climate.sources import Inventory, Sources
from reconstruct.climate.years import choose_baseline, in_years, whole_years
from reconstruct.core.basin import Basin
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import Period, axis_step
from reconstruct.core.wording import listed

log = logging.getLogger(__name__)

#: Opens one basin's band forcing. It may come from a cache, so that no more than one is held at a time.
Loader = Callable[[], xr.Dataset]
#: Builds each basin's band forcing from some sources, and records the faults.
Reader = Callable[[Sources, Findings], Mapping[str, Loader]]

_SHORT_BASELINE = 20


@dataclass
class Ensemble:
    """The climate models that can be used, and what became of the others.

    Attributes
    ----------
    runs : dict
        Loaders by model, scenario and basin.
    offered : list
        Every model in the files, used or not.
    spans : dict
        The first and last day of each model's scenarios.
    observed, modelled : pandas.DataFrame
        The calibration years' weather by variable, averaged over the basins: the forcing's and the models'.
    left_out : dict
        Why each model, or each "model scenario", is not used.
    faulty : list
        Those of them that need the user's hand, unlike a model with impossible values or no scenario.
    remarks : Findings
        The readers' notes on each model's files.
    """

    runs: dict[str, dict[str, Mapping[str, Loader]]] = field(default_factory=dict)
    baseline: Years = (0, 0)
    calibration: Years = (0, 0)
    offered: list[str] = field(default_factory=list)
    spans: dict[str, Period] = field(default_factory=dict)
    observed: pd.DataFrame = field(default_factory=pd.DataFrame)
    modelled: dict[str, pd.DataFrame] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    faulty: list[str] = field(default_factory=list)
    remarks: Findings = field(default_factory=Findings)

    @property
    def start(self) -> int:
        """The first year of the models' history that is used."""
        return min(self.baseline[0], self.calibration[0])

    def runs_in(self, basin: str, model: str) -> dict[str, Loader]:
        """Return one basin's band forcing from one model, by scenario."""
        return {scenario: loaders[basin] for scenario, loaders in self.runs[model].items()}

    def leave_out(self, name: str, fault: InputError) -> None:
        self.runs.pop(name, None)
        self.left_out[name] = str(fault)
        if fault.topic != "impossible values":
            self.faulty.append(name)

    def require(self, scenarios: Sequence[str]) -> None:
        """Stop unless each scenario still has a model."""
        if lacking := [name for name in scenarios if not any(name in runs for runs in self.runs.values())]:
            reasons = [f"{name}: {why}" for name, why in self.left_out.items()]
            remedy = "" if reasons else "; correct climate.scenarios, or the patterns in climate.forcing"
            raise InputError(
                "\n".join([f"no climate model can be used for {', '.join(lacking)}{remedy}", *reasons])
            )


def read_ensemble(
    settings: Climate,
    basins: Sequence[Basin],
    reference: Mapping[str, Loader],
    read: Reader,
    findings: Findings,
) -> Ensemble:
    """Read the climate models on the basins' bands, and judge them against `reference`, the usual forcing."""
    ensemble, observed = Ensemble(), RegionalWeather()
    for basin in basins:
        observed.add(basin, reference[basin.id]())
    settings = _useful(settings, list(observed.mean), findings)
    histories = {}
    with TemporaryDirectory(prefix="reconstruct-") as folder:
        inventory = Inventory(settings, Path(folder))
        ensemble.offered = inventory.models()
        for count, model in enumerate(ensemble.offered, 1):
            log.info("Reading climate model %d of %d: %s", count, len(ensemble.offered), model)
            try:
                sources = _runs_of(model, settings, inventory, ensemble, findings)
                if runs := _read_model(model, sources, read, ensemble):
                    histories[model], span = screened(model, runs, basins, observed, findings)
                    ensemble.runs[model], ensemble.spans[model] = runs, span
            except InputError as fault:
                ensemble.leave_out(model, fault)
    ensemble.require(settings.scenarios)
    _choose_years(ensemble, settings, observed.mean, histories)
    first, last = ensemble.baseline
    if last - first + 1 < _SHORT_BASELINE:
        findings.note(f"the baseline, {first}-{last}, is short, so chance weighs on every change from it")
    _note_steady_storms(ensemble, settings, findings)
    return ensemble


def _note_steady_storms(ensemble: Ensemble, settings: Climate, findings: Findings) -> None:
    """Name the models whose days are observed ones, scaled to their months."""
    scaled = [
        model
        for model, history in ensemble.modelled.items()
        if "pr" in history
        and (settings.adjustment == "change_factors" or axis_step(history.index) == "monthly")
    ]
    if scaled and axis_step(ensemble.observed.index) == "daily":
        findings.note(
            f"the storms of {listed(scaled)} grow only as their months do, so floods may rise more than "
            "shown; for floods, use daily models and `adjustment: quantile_delta`"
        )


def _useful(settings: Climate, observed: Sequence[str], findings: Findings) -> Climate:
    """Drop the variables that the recipe's forcing lacks, and note those that stay as they were."""
    needed = () if "tas" in settings.forcing else ("tasmin", "tasmax")
    if unread := [name for name in settings.forcing if name not in (*observed, *needed)]:
        findings.note(f"the climate models' {', '.join(unread)} is not used: the recipe's forcing has none")
    if unchanged := sorted(set(observed) - {*settings.forcing, "tas", "tasmin", "tasmax", "pet"}):
        findings.note(f"no climate model gives {', '.join(unchanged)}: observed years are repeated")
    kept = {name: sources for name, sources in settings.forcing.items() if name not in unread}
    return settings.model_copy(update={"forcing": kept})


def _choose_years(
    ensemble: Ensemble, settings: Climate, observed: pd.DataFrame, histories: Mapping[str, pd.DataFrame]
) -> None:
    """Choose the baseline and the calibration years, and leave out the models that lack some of them."""
    spans = {model: whole_years(history.index) for model, history in histories.items()}
    forced = whole_years(observed.index)
    ensemble.baseline = choose_baseline(settings.baseline, forced, spans.values())
    needed = {"baseline": ensemble.baseline}
    if settings.calibration:
        needed["calibration"] = choose_baseline(settings.calibration, forced, spans.values(), "calibration")
    for key, (first, last) in needed.items():
        for model in list(ensemble.runs):
            if not spans[model][0] <= first <= last <= spans[model][1]:
                reason = "its history has {}-{}, and not all of the {}, {}-{}; set climate.{}"
                ensemble.leave_out(model, InputError(reason.format(*spans[model], key, first, last, key)))
    ensemble.require(settings.scenarios)
    begins, ends = zip(*(spans[model] for model in ensemble.runs), strict=True)
    ensemble.calibration = choose_baseline(settings.calibration, forced, [(max(begins), min(ends))])
    ensemble.observed = observed.iloc[in_years(observed.index, ensemble.calibration)]
    for model in ensemble.runs:
        history = histories[model]
        ensemble.modelled[model] = history.iloc[in_years(history.index, ensemble.calibration)]


def _runs_of(
    model: str, settings: Climate, inventory: Inventory, ensemble: Ensemble, findings: Findings
) -> dict[str, Sources]:
    """Find a model's usable runs, history first, with the variables that all of them have."""
    offered = {}
    for scenario in (HISTORICAL, *settings.scenarios):
        sources = inventory.sources(model, scenario)
        if has_temperature(sources) and ("pr" in sources or "pr" not in settings.forcing):
            offered[scenario] = sources
        elif sources:
            lacking = ", ".join(name for name in settings.forcing if name not in sources)
            reason = f"lacks {lacking}; add the files, or list the other models in climate.models"
            if scenario == HISTORICAL:
                raise InputError(f"{HISTORICAL} {reason}")
            ensemble.leave_out(f"{model} {scenario}", InputError(f"it {reason}"))
    futures = [name for name in settings.scenarios if name in offered]
    if not futures:
        if model in settings.models:
            raise InputError("no file holds a scenario of it; correct climate.models")
        ensemble.left_out[model] = f"it has no run for {', '.join(settings.scenarios)}"
        return {}
    # Some archives put history at the start of each scenario's file.
    offered = {HISTORICAL: offered[futures[0]]} | offered
    shared = [name for name in settings.forcing if all(name in sources for sources in offered.values())]
    if not has_temperature(shared):
        raise InputError("its runs give temperature by different variables; give tas for all of them")
    wanted = (*settings.forcing, *settings.scenarios)
    if absent := [name for name in wanted if name not in (*shared, *futures)]:
        findings.note(f"climate model {model} has no {', '.join(absent)}")
    return {scenario: {name: sources[name] for name in shared} for scenario, sources in offered.items()}


def _read_model(
    model: str, offered: Mapping[str, Sources], read: Reader, ensemble: Ensemble
) -> dict[str, Mapping[str, Loader]]:
    """A scenario that cannot be read costs that run alone, and any other fault the whole model."""
    runs = {}
    for scenario, sources in offered.items():
        try:
            runs[scenario] = _read_run(model, sources, read, ensemble.remarks)
        except InputError as fault:
            if scenario == HISTORICAL or fault.topic == "impossible values":
                raise InputError(f"{scenario}: {fault}", fault.topic) from fault
            ensemble.leave_out(f"{model} {scenario}", fault)
    return runs if len(runs) > 1 else {}


def _read_run(model: str, sources: Sources, read: Reader, remarks: Findings) -> Mapping[str, Loader]:
    findings = Findings()
    run = read(sources, findings)
    if findings.errors:
        # A note on impossible values explains the gaps that they leave.
        impossible = [finding for finding in findings.items if finding.topic == "impossible values"]
        cause = (impossible or findings.errors)[0]
        raise InputError(str(cause), cause.topic)
    # PET is computed anew after adjustment, so what was said of it does not hold.
    notes = [note for note in findings.notes if note.topic != "pet method"]
    counts = Counter(note.message for note in notes)
    for note in notes:
        everywhere = counts[note.message] == len(run)
        remarks.note(f"climate model {model}: {note.message}", None if everywhere else note.basin)
    return run
