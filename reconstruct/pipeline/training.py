"""The tasks that fit a model. All that this module imports counts in every fit's key, so keep that small."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import TYPE_CHECKING

from reconstruct.core.basin import Case
from reconstruct.core.periods import Period
from reconstruct.core.state import State
from reconstruct.models.contract import Model

if TYPE_CHECKING:
    from reconstruct.pipeline.cache import Entry
    from reconstruct.pipeline.inputs import Site


@dataclass(frozen=True)
class Training:
    """What one basin's fit sees. Only `digest`, which names the content of its `case`, counts in a key.

    Attributes
    ----------
    until : date
        The last day of forcing.
    observed : Period
        The first and last day of the training observations.
    """

    digest: str
    site: "Site" = field(compare=False)
    until: date = field(compare=False)
    observed: Period = field(compare=False)

    @property
    def band_days(self) -> int:
        """The size of one simulation of the training years."""
        return len(self.site.basin.bands) * (self.observed[1] - self.observed[0]).days

    def case(self) -> Case:
        return self.site.fitting_case(self.until)


def prepare(model: Model, training: Training, seed: int, base: "Entry | None") -> State:
    case = training.case()
    prepared = model.prepare(case, seed, base.load()["prepared"] if base else None)
    return {"prepared": prepared, "sample": model.sample(case, prepared) if model.shared_parts() else {}}


def fit_shared(model: Model, part: int, prepared: Sequence["Entry"], seed: int) -> State:
    return model.fit_shared(part, (entry.load()["sample"] for entry in prepared), seed)


def fit(model: Model, training: Training, prepared: "Entry", shared: Sequence["Entry"], seed: int) -> State:
    return model.fit(training.case(), prepared.load()["prepared"], [part.load() for part in shared], seed)
