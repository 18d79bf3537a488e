"""Deciding what each basin is to be fitted on, and what the newest release still covers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from reconstruct.archive.verify import lost_files
from reconstruct.core.errors import ReconstructError
from reconstruct.core.periods import NO_DAYS, Split, span
from reconstruct.evaluation.disclosure import whole_blocks
from reconstruct.execution.cache import Entry
from reconstruct.execution.digests import identity
from reconstruct.models.contract import Model
from reconstruct.pipeline.fit.tasks import TrainingSet
from reconstruct.pipeline.study.history import BasinFitRecord, FitRecord, SharedRecord
from reconstruct.pipeline.study.inputs import Site, values_of
from reconstruct.pipeline.study.pretraining import note_pretraining
from reconstruct.pipeline.study.study import Study

#: Of what the stages of a fit do for any model, and of saved models' format. See `Method.revision`.
_REVISION = 1


@dataclass(frozen=True)
class _Choice:
    """What one basin is to be fitted on, and whether all that its last fit saw is as it was."""

    training: TrainingSet
    same_past: bool


class FitPlan:
    """The plan for one fit of the recipe's model to all basins.

    Parameters
    ----------
    final : bool
        Train on every observed year, with no test.
    sites : iterable of Site, optional
        Those to fit. By default, all of the study's.

    Attributes
    ----------
    earlier : FitRecord or None
        The newest release's fit in the same role, if anything may be taken from it.
    why_afresh : str or None
        Why nothing may, if so.
    """

    def __init__(self, study: Study, final: bool = False, sites: Iterable[Site] | None = None) -> None:
        self._sites = sites
        self.study, self.final, self.model = study, final, study.recipe.fitted_model
        self.role = "final" if final else "held-out"
        self.folder = "models/held-out" if study.recipe.final_fit and not final else "models"
        self._hash = study.runner.digests.of
        self._settings = self._hash(identity([self.model, study.recipe.seed]))
        self._split = self._hash(None if final else identity(study.recipe.split))
        self._code = ".".join(map(str, [_REVISION, *self.model.revisions()]))
        earlier = study.inherited.fits.get(self.role)
        self.why_afresh = self._why_afresh(earlier)
        self.earlier = None if self.why_afresh else earlier

    @cached_property
    def trainings(self) -> dict[str, TrainingSet]:
        return {name: choice.training for name, choice in self._choices.items()}

    @cached_property
    def gauged(self) -> list[str]:
        return [name for name, training in self.trainings.items() if not training.site.ungauged]

    @cached_property
    def ungauged(self) -> list[str]:
        return [name for name, training in self.trainings.items() if training.site.ungauged]

    @cached_property
    def why_retrain(self) -> str | None:
        """Tell why shared networks must be trained, and not taken from the newest release, if so."""
        if not self.model.shared_parts() or not self.gauged:
            return None
        if self.earlier is None:
            return self.why_afresh
        for name, (first, last) in self.earlier.shared.trained_on.items():
            if self.study.recipe.names_ungauged(name):
                return f"they were trained on basin {name}, which is now ungauged"
            test = self.trainings[name].site.split.test if name in self.trainings else None
            if test and first <= test[1] and test[0] <= last:
                return f"they were trained on years that now test basin {name}"
        if 2 * sum(self._choices[name].same_past for name in self.gauged) < len(self.gauged):
            return "more than half of the basins are new or have revised inputs"
        return None

    def key(self, stage: str, model: Model, *inputs: object) -> str:
        """Name the result of one of the fit's stages."""
        return self.study.runner.key(stage, [model, self.study.recipe.seed, *inputs], _REVISION)

    def shared_keys(self, names: Iterable[str]) -> dict[str, str]:
        trainings, parts = {name: self.trainings[name] for name in names}, range(self.model.shared_parts())
        return {str(part): self.key("shared", self.model, part, trainings) for part in parts}

    def fit_keys(self, names: Iterable[str], shared: list[Entry]) -> dict[str, str]:
        return {name: self.key("fit", self.model, self.trainings[name], shared) for name in names}

    def ungauged_keys(self, donors: Mapping[str, str]) -> dict[str, str]:
        """Name the fits of the ungauged basins, given the keys of the gauged basins' fits.

        The newest release's fits stay while the same basins donate, and their records have only grown.
        """
        donations = self._hash(donors)
        keys = {name: self.key("fit", self.model, self.trainings[name], donations) for name in self.ungauged}
        earlier = self.earlier.basins if self.earlier and not self.why_retrain else {}
        same_donors = donors.keys() == {name for name, fit in earlier.items() if not fit.ungauged}
        if earlier and same_donors and all(self._choices[name].same_past for name in donors):
            keys |= {name: earlier[name].key for name in keys if self._choices[name].same_past}
        return keys

    def released(self, file: str) -> bytes:
        """Read a file of the `earlier` fit."""
        try:
            return self.study.latest.read(file) if self.study.latest else b""
        except ReconstructError as fault:
            raise ReconstructError(f"cannot reuse a saved model: {fault}. --refit does without it") from fault

    def record(self, names: list[str], shared: list[Entry], trained: list[str]) -> FitRecord:
        """Describe the finished fit of some basins, of which those `trained` the shared networks."""
        origin = SharedRecord(None, {name: self.trainings[name].observed for name in trained})
        if shared and not self.why_retrain and self.earlier and self.study.latest:
            origin = self.earlier.shared
            origin = replace(origin, from_version=origin.from_version or self.study.latest.version)
        basins = {}
        keys = self.fit_keys((name for name in names if not self.trainings[name].site.ungauged), shared)
        keys |= self.ungauged_keys(keys)
        for name in names:
            key, training = keys[name], self.trainings[name]
            record = self._hash(training.site.observed)
            basins[name] = BasinFitRecord(key, training.digest, record, training.until, training.observed[1])
        return FitRecord(self.folder, self._settings, self._split, self._code, origin, basins)

    def _why_afresh(self, earlier: FitRecord | None) -> str | None:
        if earlier is None or self.study.latest is None:
            return "a refit was asked for" if self.study.refit else "no earlier release has this fit"
        if earlier.code != self._code:
            return "the model has a new revision"
        if earlier.settings != self._settings:
            return "the model's settings or the seed changed"
        if earlier.split != self._split:
            return "the split changed"
        if any(file.startswith("models/") for file in lost_files(self.study.latest)):
            return "the newest release has lost some of its models"
        return None

    @cached_property
    def _choices(self) -> dict[str, _Choice]:
        sites = self.study.sites.values() if self._sites is None else self._sites
        choices = {site.basin.id: self._choose(self.study.with_products(site)) for site in sites}
        if not self.final:
            note_pretraining(self.study)
        self.study.log_notes()
        return choices

    def _choose(self, site: Site) -> _Choice:
        name, findings = site.basin.id, self.study.findings
        blocks = whole_blocks(site.observed, self.study.gauges[name].licensed)
        if waiting := len(site.observed) - len(blocks):
            findings.note(
                f"restricted values that fill no block are neither fitted nor scored: {waiting}", name
            )
        site = replace(site, observed=blocks)
        if self.final and not site.ungauged:
            site = replace(site, split=Split(span(site.observed.within(site.consistent)), None))
        now = self._training(site, site.covered[1])
        earlier = self.earlier.basins.get(name) if self.earlier else None
        if now is None:
            raise ReconstructError(f"basin {name} has no observation to train on")
        if earlier is None or earlier.inputs == now.digest:
            return _Choice(now, earlier is not None)
        train = site.split.train[0], min(site.split.train[1], earlier.observed_until)
        then = self._training(replace(site, split=Split(train, site.split.test)), earlier.forcing_until)
        if then is None or then.digest != earlier.inputs:
            return _Choice(now, False)
        if earlier.record != self._hash(site.observed) and not site.ungauged:
            return _Choice(now, True)
        # Only the forcing has grown. The saved model stays, or the published past would move.
        if now.observed[1] > then.observed[1]:
            message = f"flow after {train[1]} is not fitted, so that earlier values stay; --refit fits it"
            findings.note(message, name)
        return _Choice(then, True)

    def _training(self, site: Site, until: date) -> TrainingSet | None:
        if until <= site.covered[0]:
            return None
        case = site.fitting_case(until)
        if not len(case.observed) and not site.ungauged:
            return None
        digest = self._hash([case.basin, case.observed, values_of(case.forcing)])
        observed = NO_DAYS if site.ungauged else span(case.observed)
        return TrainingSet(digest, site, case.forcing.indexes["time"][-1].date(), observed)
