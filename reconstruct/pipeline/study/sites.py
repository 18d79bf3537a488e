"""Joining each basin's gauge record to its forcing: the checks that need both, and the split."""

from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pandas as pd

from reconstruct.analysis.breaks import Break, find_breaks
from reconstruct.analysis.water_balance import water_balance
from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.errors import Findings
from reconstruct.core.periods import Observations, Period, Split, axis_step, covered, overlap, span
from reconstruct.execution.cache import Entry
from reconstruct.forcing.splice import splice_dates
from reconstruct.io.gauge_checks import check_against_precipitation, note_short_training, why_unfit
from reconstruct.io.unit_changes import refuse_unit_change
from reconstruct.pipeline.study import breaks as policy
from reconstruct.pipeline.study.history import RunRecord
from reconstruct.pipeline.study.inputs import Site, load_forcing
from reconstruct.pipeline.study.recipe import Recipe
from reconstruct.pipeline.study.splits import choose_split


@dataclass(frozen=True)
class _Draft:
    """A site before its breaks are acted on. `usable` is the part of its record that a model can match."""

    site: Site
    usable: Observations
    breaks: policy.Breaks
    splices: list[date]


@dataclass
class Joining:
    """The making of a recipe's sites: `add` each basin, then ask for `sites`.

    Attributes
    ----------
    inherited : RunRecord
        What the newest release recorded, of which the test years and the breaks are kept.
    left_out : dict
        It receives the reason why a basin cannot be fitted.
    """

    recipe: Recipe
    inherited: RunRecord
    findings: Findings
    left_out: dict[str, str]
    _drafts: list[_Draft] = field(default_factory=list)

    def add(self, basin: Basin, observed: Observations, entry: Entry) -> None:
        """Check a record against its forcing, and search it for breaks."""
        forcing = load_forcing(entry)
        time = forcing.time.to_numpy()
        usable, inside = observed.on_axis(time), observed.within(covered(time))
        if not len(usable):
            self.left_out[basin.id] = (
                "its record ({} to {}) lies outside the forcing ({} to {}); widen `period`, or add forcing"
            ).format(*span(observed), *covered(time))
            return
        weather = {name: basin_mean(forcing[name], basin) for name in ("pr", "tas", "pet")}
        balance = water_balance(time, **weather, needed=span(inside))
        split, known = self._split(basin, usable), self.recipe.breaks.dates_of(basin.id)
        with self.findings.collecting(basin.id):
            if known is None:
                refuse_unit_change(inside, basin.area_km2, balance.sample(inside.start))
            rain = pd.Series(weather["pr"], pd.DatetimeIndex(time))
            check_against_precipitation(basin.id, usable, rain, basin.area_km2, self.findings)
            if known is None:
                earlier = list(self.inherited.breaks.get(basin.id, ()))
                whole = find_breaks(inside, balance, earlier)
                trained = (
                    whole
                    if self._splits_anew(basin)
                    else find_breaks(inside.within(split.train), balance, earlier)
                )
                breaks = policy.Breaks(trained, whole)
            else:
                breaks = policy.Breaks([Break(day) for day in sorted(set(known))])
            site = Site(basin, observed, split, covered(time), axis_step(time), entry, covered(time))
            self._drafts.append(_Draft(site, usable, breaks, splice_dates(forcing)))

    def sites(self) -> dict[str, Site]:
        """Act on the breaks, which takes those of all basins, and leave out what cannot be fitted."""
        everywhere = {draft.site.basin: draft.breaks for draft in self._drafts}
        sites = (
            self._settle(draft, policy.blame_forcing(draft.site.basin, draft.splices, everywhere))
            for draft in self._drafts
        )
        return {site.basin.id: site for site in sites if site}

    def _split(self, basin: Basin, usable: Observations) -> Split:
        given, test = self.recipe.split, self.inherited.default_tests.get(basin.id)
        return choose_split(usable, given.train, given.test, test)

    def _splits_anew(self, basin: Basin, *also: str) -> bool:
        """Whether the recipe names a side and no split, so that the side comes first and is then split."""
        given, side = self.recipe.split, self.recipe.breaks.side_of(basin.id)
        return side in ("before", "after", *also) and not (given.train or given.test)

    def _settle(self, draft: _Draft, breaks: policy.Breaks) -> Site | None:
        basin, split, reported = draft.site.basin, draft.site.split, breaks.reported
        side = self.recipe.breaks.side_of(basin.id)
        stretch = policy.fitted_stretch(breaks.deciding, side, split)
        if self._splits_anew(basin, "latest") and len(kept := draft.usable.within(stretch)):
            split = self._split(basin, kept)
            split = replace(split, test=split.test and overlap(split.test, stretch))
        split = replace(split, train=overlap(split.train, stretch))
        trained, doubtful = draft.usable.within(split.train), policy.is_doubtful(reported, side, split)
        if reported:
            self.findings.note(policy.break_note(reported, side, stretch, split.train, doubtful), basin.id)
        if reason := why_unfit(trained):
            self.left_out[basin.id] = reason
            return None
        note_short_training(basin.id, trained, self.findings)
        site = replace(
            draft.site,
            split=split,
            consistent=overlap(draft.site.covered, policy.consistent_stretch(reported, side, trained)),
            doubtful=doubtful,
            breaks=tuple(step.day for step in breaks.deciding if step.clear and step.signature),
        )
        self._note_unused(site, stretch)
        return site

    def _note_unused(self, site: Site, stretch: Period) -> None:
        observed = site.observed
        periods = [site.split.train, site.split.test, site.consistent if self.recipe.final_fit else None]
        forced = observed.inside(site.covered)
        unused = forced & ~np.any([observed.inside(period) for period in periods if period], axis=0)
        counts = {
            "outside the forcing or `period`": np.sum(~forced),
            "beyond a break": np.sum(unused & ~observed.inside(stretch)),
            "outside `split`": np.sum(unused & observed.inside(stretch)),
        }
        if total := sum(counts.values()):
            reasons = ", ".join(f"{count} lie {reason}" for reason, count in counts.items() if count)
            self.findings.note(
                f"{total} of {len(observed)} observations are neither fitted nor scored: {reasons}",
                site.basin.id,
            )
