"""Joining each basin's gauge record to its forcing: the checks that need both, and the split."""

from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np

from reconstruct.analysis.breaks import Break, as_reference, find_breaks
from reconstruct.analysis.water_balance import WaterBalance, water_balance
from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.errors import Findings
from reconstruct.core.periods import NO_DAYS, Observations, Period, Split, axis_step, covered, overlap, span
from reconstruct.execution.cache import Entry
from reconstruct.forcing.splice import splice_dates
from reconstruct.io.gauge_checks import (
    LOW_RATIO,
    MIN_TRAINING_DAYS,
    RunoffRatio,
    check_against_precipitation,
    why_unfit,
)
from reconstruct.io.gauges import Gauge
from reconstruct.io.unit_changes import refuse_unit_change
from reconstruct.pipeline.study import breaks as policy
from reconstruct.pipeline.study.history import RunRecord
from reconstruct.pipeline.study.inputs import Site, load_forcing
from reconstruct.pipeline.study.recipe import Recipe
from reconstruct.pipeline.study.splits import choose_split


@dataclass(frozen=True)
class _Draft:
    """A site before its breaks are known. `usable` is the record `inside` the forcing, at its step."""

    site: Site
    gauge: Gauge
    inside: Observations
    usable: Observations
    ratio: RunoffRatio
    balance: WaterBalance
    splices: list[date]
    suspected: list[Break]


@dataclass
class Joining:
    """The making of a recipe's sites: `add` each basin, then ask for `sites`. Others go to `left_out`."""

    recipe: Recipe
    inherited: RunRecord  # The newest release's test years and breaks are kept.
    findings: Findings
    left_out: dict[str, str]
    _drafts: dict[str, _Draft] = field(default_factory=dict)
    _ungauged: dict[str, Site] = field(default_factory=dict)

    def add(self, basin: Basin, gauge: Gauge, entry: Entry) -> None:
        """Check a record against its forcing."""
        forcing = load_forcing(entry)
        time, observed = forcing.time.to_numpy(), gauge.runoff
        usable, inside = observed.on_axis(time), observed.within(covered(time))
        site = Site(
            basin, observed, Split(NO_DAYS, None), covered(time), axis_step(time), entry, covered(time)
        )
        if self.recipe.names_ungauged(basin.id) or not len(observed):
            self._add_ungauged(site)
            return
        if not len(usable):
            reason = (
                "its record ({} to {}) lies outside the forcing ({} to {}); widen `period`, or add forcing"
            )
            self._lacks_record(site, reason.format(*span(observed), *covered(time)))
            return
        weather = {name: basin_mean(forcing[name], basin) for name in ("pr", "tas", "pet")}
        balance = water_balance(time, **weather, needed=span(inside))
        with self.findings.collecting(basin.id):
            search = self.recipe.breaks.dates_of(basin.id) is None
            steps = refuse_unit_change(inside, basin.area_km2, balance.sample(inside.start)) if search else {}
            rain = usable.means_of(weather["pr"], time)
            ratio = check_against_precipitation(basin.id, usable, rain, basin.area_km2, self.findings)
            site = replace(site, split=self._split(basin, usable))
            splices, suspected = splice_dates(forcing), [Break(d, "volume", steps[d], False) for d in steps]
            self._drafts[basin.id] = _Draft(site, gauge, inside, usable, ratio, balance, splices, suspected)

    def sites(self) -> dict[str, Site]:
        """Find the breaks and act on them, which takes all basins, and leave out what cannot be fitted."""
        drafts, sites = self._drafts, {}
        nearest = policy.nearest_basins({k: (d.site.basin.lat, d.site.basin.lon) for k, d in drafts.items()})
        whole = self._search({name: draft.site.covered for name, draft in drafts.items()}, nearest)
        whole = {name: steps or drafts[name].suspected for name, steps in whole.items()}
        # A basin that is split anew has no training years yet, so no other basin's fit may rest on it.
        training = {name: drafts[name].site.split.train for name in drafts if not self._splits_anew(name)}
        deciding = whole | self._search(training, nearest)
        breaks = {name: policy.Breaks(deciding[name], whole[name]) for name in drafts}
        for name, draft in drafts.items():
            blamed = policy.blame_forcing(breaks[name], draft.splices, [breaks[k] for k in nearest[name]])
            if draft.ratio.scant and self._units_are_proven(draft):
                self.left_out[name] = "its runoff is implausibly small for its rain; check the gauge and area"
            elif draft.ratio.scant:
                self.findings.error(draft.ratio.scant, name)
            elif site := self._settle(draft, blamed):
                sites[name] = site
        return sites | self._ungauged

    def _add_ungauged(self, site: Site) -> None:
        """Such a site is no draft, so its record enters no search for breaks, its own or another's."""
        scored = site.observed.within(site.covered)
        test = (self.recipe.split.test or span(scored)) if len(scored) else None
        self._ungauged[site.basin.id] = replace(site, split=Split(NO_DAYS, test), ungauged=True)

    def _lacks_record(self, site: Site, reason: str) -> None:
        if self.recipe.basins.ungauged in ("missing", "optional"):
            self.findings.note(f"it is ungauged, since {reason}", site.basin.id)
            self._add_ungauged(site)
        else:
            self.left_out[site.basin.id] = f"{reason}; `basins.ungauged` would publish it without a fit"

    def _search(self, periods: dict[str, Period], nearest: dict[str, list[str]]) -> dict[str, list[Break]]:
        """Search a period of each record, reading no other observation. The recipe's dates come first."""
        drafts, breaks = self._drafts, {}
        records = {name: drafts[name].inside.within(period) for name, period in periods.items()}
        references = {name: as_reference(record, drafts[name].balance) for name, record in records.items()}
        for name, record in records.items():
            if (known := self.recipe.breaks.dates_of(name)) is None:
                earlier = list(self.inherited.breaks.get(name, ()))
                neighbours = list(filter(None, map(references.get, nearest[name])))
                breaks[name] = find_breaks(record, drafts[name].balance, earlier, neighbours)
            else:
                breaks[name] = [Break(day) for day in sorted(set(known))]
        return breaks

    def _units_are_proven(self, draft: _Draft) -> bool:
        """Whether half of the other live gauges of the same sources have ordinary runoff."""
        ratios = [d.ratio.value for d in self._drafts.values() if d.gauge.sources == draft.gauge.sources]
        return bool(2 * np.greater(ratios, LOW_RATIO).sum() >= max(np.isfinite(ratios).sum() - 1, 1))

    def _split(self, basin: Basin, usable: Observations) -> Split:
        given, test = self.recipe.split, self.inherited.default_tests.get(basin.id)
        return choose_split(usable, given.train, given.test, test)

    def _splits_anew(self, name: str, *also: str) -> bool:
        """Whether the recipe names a side and no split, so that the side comes first and is then split."""
        given, side = self.recipe.split, self.recipe.breaks.side_of(name)
        return side in ("before", "after", *also) and not (given.train or given.test)

    def _settle(self, draft: _Draft, breaks: policy.Breaks) -> Site | None:
        basin, split, reported = draft.site.basin, draft.site.split, breaks.reported
        side = self.recipe.breaks.side_of(basin.id)
        stretch = policy.fitted_stretch(breaks.deciding, side, split)
        if self._splits_anew(basin.id, "latest") and len(kept := draft.usable.within(stretch)):
            split = self._split(basin, kept)
            split = replace(split, test=split.test and overlap(split.test, stretch))
        split = replace(split, train=overlap(split.train, stretch))
        trained, doubtful = draft.usable.within(split.train), policy.is_doubtful(reported, side, split)
        if reported:
            self.findings.note(policy.break_note(reported, side, stretch, split.train, doubtful), basin.id)
        days = trained.days.sum()
        if reason := why_unfit(trained):
            if days < MIN_TRAINING_DAYS:
                self._lacks_record(draft.site, reason)
            else:
                self.left_out[basin.id] = reason
            return None
        if days < 5 * 365:
            self.findings.note(f"the training record is short: {days / 365.25:.1f} years", basin.id)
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
            message = f"{total} of {len(observed)} observations are neither fitted nor scored: {reasons}"
            self.findings.note(message, site.basin.id)
