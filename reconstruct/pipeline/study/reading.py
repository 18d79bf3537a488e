"""Reading a recipe's basins, gauges and forcing, each when it is first asked for, with all their faults."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from reconstruct.core.basin import Basin
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.settings import suggestion
from reconstruct.execution.stages import Runner
from reconstruct.pipeline.study.history import RunRecord
from reconstruct.pipeline.study.inputs import Site, build_forcing, read_basins, whole_period
from reconstruct.pipeline.study.recipe import Recipe

if TYPE_CHECKING:
    import pandas as pd

    from reconstruct.io.gauges import Gauge

log = logging.getLogger(__name__)

#: The keys of a recipe that the sites depend on.
KEYS = {"basins", "gauges", "forcing", "covariates", "period", "split", "breaks"}

#: What a worker needs with its libraries, and what more to train networks on a million or more gauged days.
_WORKER_GIB, _TRAINING_GIB = 0.7, 1.3


@dataclass(eq=False)
class Reading:
    """A recipe's inputs. Faults go to `findings`, and the reason why a basin has no site to `left_out`."""

    recipe: Recipe
    runner: Runner
    scratch: Path
    inherited: Callable[[], RunRecord]
    findings: Findings = field(default_factory=Findings)
    left_out: dict[str, str] = field(default_factory=dict)
    quiet: bool = False

    @cached_property
    def basins(self) -> dict[str, Basin]:
        if not self.quiet:
            log.info("Reading the inputs.")
        with self._sorting() as findings:
            return read_basins(self.recipe, self.runner, findings)

    @cached_property
    def carried(self) -> "pd.DataFrame | None":
        if not self.recipe.basins.carry:
            return None
        from reconstruct.archive.basin_table import named_apart
        from reconstruct.basins.carried import read_carried

        return named_apart(read_carried(self.recipe.basins, self.findings), self.findings)

    @cached_property
    def gauges(self) -> "dict[str, Gauge]":
        from reconstruct.io.gauges import NO_GAUGE, read_gauges

        recipe, basins = self.recipe, list(self.basins.values())
        if not basins or not recipe.gauges:
            return dict.fromkeys(self.basins, NO_GAUGE)
        unrecorded: dict[str, str] = {}
        with self._sorting() as findings:
            gauges = read_gauges(recipe.gauges, basins, findings, unrecorded)
        for name, reason in unrecorded.items():
            if recipe.names_ungauged(name):
                gauges[name] = NO_GAUGE
            elif recipe.basins.ungauged in ("missing", "optional"):
                self.findings.note(f"it is ungauged, since {reason.removesuffix('; add it')}", name)
                gauges[name] = NO_GAUGE
            else:
                self.left_out[name] = f"{reason}; `basins.ungauged` would publish it without one"
        return gauges

    @cached_property
    def sites(self) -> dict[str, Site]:
        from reconstruct.pipeline.study.sites import Joining

        basins, _, gauges = list(self.basins.values()), self.carried, self.gauges
        if not basins:
            self._look_for_files()
        days = sum(int(gauge.runoff.days.sum()) for gauge in gauges.values())
        self.runner.workers.gib_each = _WORKER_GIB + _TRAINING_GIB * min(days / 1e6, 1)
        with self._sorting() as findings:
            entries = build_forcing(self.recipe, basins, self.runner, self.scratch, findings)
            if basins:
                self._check_names()
            joining = Joining(self.recipe, self.inherited(), findings, self.left_out)
            for basin in basins:
                if basin.id in gauges and basin.id in entries:
                    joining.add(basin, gauges[basin.id], entries[basin.id])
            joined = joining.sites()
        sites = self._served({name: joined[name] for name in self.basins if name in joined})
        if not sites and not self.findings.errors:
            for name, reason in self.left_out.items():
                self.findings.error(reason, name)
        self._compare_axes(sites)
        return sites

    def _served(self, sites: dict[str, Site]) -> dict[str, Site]:
        """With ``ungauged: optional``, skip the basins that the model cannot simulate, unless that is all."""
        if self.recipe.basins.ungauged != "optional" or self.recipe.model.serves_ungauged():
            return sites
        gauged = {name: site for name, site in sites.items() if not site.ungauged}
        report = self.findings.note if gauged else self.findings.error
        for name in sorted(sites.keys() - gauged.keys()):
            report(
                f"it is skipped, since model {self.recipe.model.kind} needs a gauge; hybrid does not", name
            )
        return gauged

    @contextmanager
    def _sorting(self) -> Iterator[Findings]:
        """Gather findings. With ``faulty: leave out``, one basin's error is the reason that it is out."""
        yield (findings := Findings())
        for finding in findings.items:
            if finding.level == "error" and finding.basin and self.recipe.basins.faulty == "leave out":
                self.left_out.setdefault(finding.basin, finding.message)
            else:
                self.findings.add(finding)

    def require(self, name: str, key: str) -> None:
        """Refuse a basin that the recipe's `key` names and that is none of the basins."""
        if name not in self.basins:
            raise InputError(f"{key}: there is no basin {name!r}: {suggestion(name, list(self.basins))}")

    def _check_names(self) -> None:
        ungauged = self.recipe.basins.ungauged
        listed = () if isinstance(ungauged, str) else ungauged
        for key, names in {"breaks.basins": self.recipe.breaks.basins, "basins.ungauged": listed}.items():
            for name in names:
                with self.findings.collecting():
                    self.require(name, key)
        if not self.recipe.gauges:
            self.findings.note("the recipe has no `gauges`, so every basin is ungauged")

    def _look_for_files(self) -> None:
        """Without basins no other input can be read, but it can be found missing."""
        sections = {**self.recipe.forcing, **self.recipe.covariates, "gauges": self.recipe.gauges}
        for key, sources in sections.items():
            for source in sources:
                try:
                    source.paths()
                except InputError as fault:
                    self.findings.error(f"{key}: {fault}")

    def _compare_axes(self, sites: dict[str, Site]) -> None:
        monthly = [name for name, site in sites.items() if site.step == "monthly"]
        if monthly and len(monthly) < len(sites):
            message = "its forcing is monthly and others' is daily; give it its own recipe"
            self.findings.error(message, monthly[0])
        elif monthly:
            self.findings.note("the forcing is not daily, so the release is monthly")
        period = whole_period(sites) if sites else None
        for name, site in sites.items():
            if site.covered != period:
                message = "its forcing covers only {} to {}, so its series are missing on the other days"
                self.findings.note(message.format(*site.covered), name)
