"""What a release's manifest records under ``run``, for the next run to build on."""

from dataclasses import dataclass, field
from datetime import date

from reconstruct.core.periods import NO_DAYS, Period


@dataclass(frozen=True)
class BasinFitRecord:
    """The hashes of a basin's fit, of what that saw and of its whole record, and how far the fit saw.

    An ungauged basin's fit saw no observation: its `observed_until` is the last of `NO_DAYS`.
    """

    key: str
    inputs: str
    record: str
    forcing_until: date
    observed_until: date

    @property
    def ungauged(self) -> bool:
        return self.observed_until == NO_DAYS[1]


@dataclass(frozen=True)
class SharedRecord:
    """The version that trained the shared networks, if an earlier one, and each basin's days that did."""

    from_version: str | None
    trained_on: dict[str, Period]


@dataclass(frozen=True)
class FitRecord:
    """One fit of all basins: its `folder` in the release, and the hashes and revisions (`code`) behind it."""

    folder: str
    settings: str
    split: str
    code: str
    shared: SharedRecord
    basins: dict[str, BasinFitRecord]


@dataclass(frozen=True)
class RunRecord:
    """One run.

    Attributes
    ----------
    content
        The hash of all that it published.
    default_tests, breaks
        Each basin's test period, if the recipe gave none, and the clear breaks in its training years.
    fits
        The "held-out" fit and any "final" one.
    """

    content: str = ""
    default_tests: dict[str, Period] = field(default_factory=dict)
    breaks: dict[str, tuple[date, ...]] = field(default_factory=dict)
    fits: dict[str, FitRecord] = field(default_factory=dict)
