"""Fitting a recipe's model: deciding what an earlier release still covers, and running the rest."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

from reconstruct.core import records
from reconstruct.core.errors import ReconstructError
from reconstruct.core.periods import Split, span
from reconstruct.evaluation.disclosure import whole_blocks
from reconstruct.execution.cache import Entry
from reconstruct.execution.digests import identity
from reconstruct.execution.stages import Outcome
from reconstruct.models.contract import Model
from reconstruct.pipeline import simulate as tasks
from reconstruct.pipeline.fit.saved import basin_file, shared_file
from reconstruct.pipeline.fit.tasks import Training, fit, fit_shared, prepare
from reconstruct.pipeline.simulate import Fit
from reconstruct.pipeline.study.inputs import Site, values_of
from reconstruct.sensitivity.settings import SAMPLING_REVISION

if TYPE_CHECKING:
    from reconstruct.archive.published import Published
    from reconstruct.pipeline.study.study import Study

#: Of what the stages of a fit do for any model. See `Method.revision`.
_REVISION = 1


@dataclass(frozen=True)
class _Choice:
    """What one basin is to be fitted on, and whether all that its last fit saw is as it was."""

    training: Training
    same_past: bool


class Fitting:
    """One fit of the recipe's model to all basins.

    Parameters
    ----------
    final : bool
        Train on every observed year, with no test.
    """

    def __init__(self, study: "Study", final: bool = False) -> None:
        self.study, self.final = study, final
        self.role = "final" if final else "held-out"
        self.folder = "models/held-out" if study.recipe.final_fit and not final else "models"
        self._runner, self._model, self._seed = study.runner, study.recipe.model, study.recipe.seed
        self._settings = self._runner.digests.of(identity([self._model, self._seed]))
        self._code = ".".join(map(str, [_REVISION, *self._model.revisions()]))
        self._earlier: dict[str, Any] = study.inherited.get("fits", {}).get(self.role, {})
        # There is one whenever there is an earlier fit to ask it for.
        self._release = cast("Published", study.latest)
        self._split = self._runner.digests.of(None if final else study.recipe.split)
        self._shared: list[Entry] = []
        self._trained: list[str] = []

    @cached_property
    def trainings(self) -> dict[str, Training]:
        return {name: choice.training for name, choice in self._choices.items()}

    @cached_property
    def why_afresh(self) -> str | None:
        """Tell why nothing is taken from the newest release, if so."""
        if not self._earlier:
            return "a refit was asked for" if self.study.refit else "no earlier release has this fit"
        if self._earlier["code"] != self._code:
            return "the model has a new revision"
        if self._earlier["settings"] != self._settings:
            return "the model's settings or the seed changed"
        if self._earlier["split"] != self._split:
            return "the split changed"
        return None

    @cached_property
    def why_retrain(self) -> str | None:
        """Tell why the shared networks cannot be those of the newest release, if so."""
        if self.why_afresh:
            return self.why_afresh
        for name, (first, last) in self._earlier["shared"]["trained_on"].items():
            test = self.trainings[name].site.split.test if name in self.trainings else None
            if test and first <= test[1].isoformat() and test[0].isoformat() <= last:
                return f"they were trained on years that now test basin {name}"
        if 2 * sum(choice.same_past for choice in self._choices.values()) < len(self._choices):
            return "more than half of the basins are new or have revised inputs"
        return None

    def pending(self) -> tuple[bool, list[str]]:
        """Tell, without doing it, whether shared networks must be trained and which basins fitted."""
        if self._model.shared_parts() and self.why_retrain:
            found = self._runner.find("shared networks", self._shared_keys(list(self.trainings)))
            if len(found) < self._model.shared_parts():
                return True, list(self.trainings)
            self._shared = list(found.values())
        else:
            self._shared = self._released_shared()
        keys = self._fit_keys(list(self.trainings))
        fitted = self._existing(keys)
        return False, [name for name in keys if name not in fitted]

    def run(self) -> Outcome[Fit]:
        """Fit what must be fitted, then simulate, correct, band and score every basin."""
        self.study.expect_fits()
        failed = dict(self.study.left_out)
        names = list(self.trainings)
        if self._model.shared_parts() and self.why_retrain:
            prepared = self._prepare(self._model, names, failed)
            names = self._trained = list(prepared)
            self._shared = self._train_shared(prepared)
        else:
            self._shared = self._released_shared()
        keys = self._fit_keys(names)
        fitted = self._existing(keys)
        prepared = self._prepare(self._model, [name for name in names if name not in fitted], failed)
        jobs = {
            name: partial(fit, self._model, self.trainings[name], prepared[name], self._shared, self._seed)
            for name in self._longest_first(prepared)
        }
        outcome = self._runner.compute("fit", keys, jobs)
        fitted |= outcome.done
        fits = self._simulate({name: fitted[name] for name in names if name in fitted})
        return Outcome(fits.done, dict(sorted((failed | outcome.failed | fits.failed).items())))

    def record(self, names: list[str]) -> dict[str, Any]:
        """Describe this fit for a release's manifest, for the next run to build on."""
        digests, keys = self._runner.digests, self._fit_keys(names)
        if self.why_retrain or not self._shared:
            spans = {name: [str(day) for day in self.trainings[name].observed] for name in self._trained}
            shared = {"from_version": None, "trained_on": spans}
        else:
            shared = self._earlier["shared"]
            shared = shared | {"from_version": shared["from_version"] or self._release.version}
        basins = {
            name: {
                "key": keys[name],
                "inputs": self.trainings[name].digest,
                "record": digests.of(self.trainings[name].site.observed),
                "forcing_until": str(self.trainings[name].until),
                "observed_until": str(self.trainings[name].observed[1]),
            }
            for name in names
        }
        method = {"settings": self._settings, "split": self._split, "code": self._code}
        return {"folder": self.folder, **method, "shared": shared, "basins": basins}

    def files(self, fits: Mapping[str, Fit], stems: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
        """Yield the saved models with their names in a release."""
        for part, entry in enumerate(self._shared):
            yield shared_file(self.folder, part), entry.read()
        for name, one in fits.items():
            yield basin_file(self.folder, stems[name]), records.dumps(one.result.load(tasks.Simulation).model)

    @cached_property
    def _choices(self) -> dict[str, _Choice]:
        choices = {name: self._choose(site) for name, site in self.study.sites.items()}
        self.study.log_notes()
        return choices

    def _choose(self, site: Site) -> _Choice:
        blocks = whole_blocks(site.observed, self.study.gauges[site.basin.id].licensed)
        if waiting := len(site.observed) - len(blocks):
            message = f"restricted values that fill no block are neither fitted nor scored: {waiting}"
            self.study.findings.note(message, site.basin.id)
        site = replace(site, observed=blocks)
        if self.final:
            site = replace(site, split=Split(span(site.observed.within(site.covered)), None))
        now = self._training(site, site.covered[1])
        earlier = None if self.why_afresh else self._earlier["basins"].get(site.basin.id)
        if now is None:
            raise ReconstructError(f"basin {site.basin.id} has no observation to train on")
        if earlier is None or earlier["inputs"] == now.digest:
            return _Choice(now, earlier is not None)
        train = site.split.train[0], min(site.split.train[1], date.fromisoformat(earlier["observed_until"]))
        then = self._training(
            replace(site, split=Split(train, site.split.test)), date.fromisoformat(earlier["forcing_until"])
        )
        if then is None or then.digest != earlier["inputs"]:
            return _Choice(now, False)
        if earlier["record"] != self._runner.digests.of(site.observed):
            return _Choice(now, True)
        # Only the forcing has grown. The saved model stays, or the published past would move.
        if now.observed[1] > then.observed[1]:
            message = f"flow after {train[1]} is not fitted, so that earlier values stay; --refit fits it"
            self.study.findings.note(message, site.basin.id)
        return _Choice(then, True)

    def _training(self, site: Site, until: date) -> Training | None:
        if until <= site.covered[0]:
            return None
        case = site.fitting_case(until)
        if not len(case.observed):
            return None
        digest = self._runner.digests.of([case.basin, case.observed, values_of(case.forcing)])
        return Training(digest, site, case.forcing.indexes["time"][-1].date(), span(case.observed))

    def _key(self, stage: str, *inputs: object) -> str:
        return self._runner.key(stage, [self._model, self._seed, *inputs], _REVISION)

    def _fit_keys(self, names: list[str]) -> dict[str, str]:
        return {name: self._key("fit", self.trainings[name], self._shared) for name in names}

    def _shared_keys(self, names: list[str]) -> dict[str, str]:
        trainings = {name: self.trainings[name] for name in names}
        return {str(part): self._key("shared", part, trainings) for part in range(self._model.shared_parts())}

    def _longest_first(self, names: Iterable[str]) -> list[str]:
        """Order basins so that no worker is left with a long one at the end."""
        return sorted(names, key=lambda name: -self.trainings[name].band_days)

    def _prepare(self, model: Model, names: list[str], failed: dict[str, str]) -> dict[str, Entry]:
        """A simulator's calibration is a stage of its own, so that all the models built on it share it."""
        stage, bases = "calibration", {}
        if inner := model.calibrated():
            daily = [name for name in names if self.trainings[name].site.step == "daily"]
            stage, bases = "preparation", self._prepare(inner, daily, failed)
            names = [name for name in names if name not in failed]
        keys = {
            name: self._runner.key(stage, [model, self._seed, self.trainings[name]], _REVISION)
            for name in names
        }
        jobs = {
            name: partial(prepare, model, self.trainings[name], self._seed, bases.get(name))
            for name in self._longest_first(names)
        }
        outcome = self._runner.obtain(stage, keys, jobs)
        failed.update(outcome.failed)
        return outcome.done

    def _train_shared(self, prepared: Mapping[str, Entry]) -> list[Entry]:
        if not prepared:
            return []
        keys, entries = self._shared_keys(list(prepared)), list(prepared.values())
        jobs = {part: partial(fit_shared, self._model, int(part), entries, self._seed) for part in keys}
        outcome = self._runner.obtain("shared networks", keys, jobs)
        if outcome.failed:
            raise ReconstructError(next(iter(outcome.failed.values())))
        return list(outcome.done.values())

    def _released_shared(self) -> list[Entry]:
        files = (shared_file(self._earlier["folder"], part) for part in range(self._model.shared_parts()))
        contents = map(self._read_released, files)
        return [
            self._runner.cache.store("shared networks", self._runner.digests.of(one), one) for one in contents
        ]

    def _read_released(self, file: str) -> bytes:
        try:
            return self._release.read(file)
        except (ReconstructError, FileNotFoundError) as fault:
            raise ReconstructError(f"cannot reuse a saved model: {fault}. --refit does without it") from fault

    def _existing(self, keys: Mapping[str, str]) -> dict[str, Entry]:
        """Find fits in the cache, or else in the newest release, which outlives any cache."""
        found = self._runner.find("fit", keys)
        for name, key in keys.items():
            if name not in found and self._earlier.get("basins", {}).get(name, {}).get("key") == key:
                file = basin_file(self._earlier["folder"], self._release.manifest["basins"][name]["file"])
                fitted = records.plain(self._read_released(file))["fitted"]
                found[name] = self._runner.cache.store("fit", key, records.dumps(fitted))
        return found

    def _posteriors(self, names: list[str]) -> Outcome[Entry]:
        recipe = self.study.recipe
        common = {"model": self._model, "settings": recipe.sensitivity, "seed": self._seed}
        arguments = {name: {"training": self.trainings[name], **common} for name in names}
        wanted = arguments if recipe.members == "posterior" else {}
        return self._runner.map("posterior", tasks.posterior, wanted, SAMPLING_REVISION)

    def _simulate(self, fitted: Mapping[str, Entry]) -> Outcome[Fit]:
        recipe, shared, drawn = self.study.recipe, tuple(self._shared), self._posteriors(list(fitted))
        arguments = {
            name: {
                "site": self.trainings[name].site,
                "training": self.trainings[name],
                "model": self._model,
                "fitted": entry,
                "shared": shared,
                "posterior": drawn.done.get(name),
                "correction": recipe.correction,
                "glue": recipe.glue,
                "restricted": self.study.gauges[name].restricted,
                "seed": self._seed,
            }
            for name, entry in fitted.items()
            if name not in drawn.failed
        }
        outcome = self._runner.map("simulation", tasks.simulate, arguments)
        fits = {name: Fit(self.trainings[name].site, entry, shared) for name, entry in outcome.done.items()}
        return Outcome(fits, drawn.failed | outcome.failed)
