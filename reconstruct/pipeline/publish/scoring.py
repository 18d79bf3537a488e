"""The scores of a fit, as they are and as a release may hold them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reconstruct.core.periods import Observations
from reconstruct.evaluation.disclosure import coarse_scores, whole_blocks
from reconstruct.pipeline.simulate import Fit


@dataclass(frozen=True, eq=False)
class Scores:
    """A basin's rows of the skill table. A restricted record's are `released` only rounded, from blocks."""

    exact: pd.DataFrame
    released: pd.DataFrame


def score(fit: Fit, observed: Observations, licensed: Observations) -> Scores:
    """Score a fit on a gauge's whole record, of which a part is `licensed`."""
    site, exact = fit.site, fit.skill(observed)
    if len(licensed) == len(observed):
        return Scores(exact, exact)
    periods = {"train": site.split.train, "test": site.split.test}
    usable = {name: site.observed.within(days).within(site.covered) for name, days in periods.items() if days}
    blocks = {name: whole_blocks(part, licensed) for name, part in usable.items()}
    kept = observed[np.isin(observed.start, np.concatenate([part.start for part in blocks.values()]))]
    skill = exact if len(kept) == len(observed) else fit.skill(kept)
    skill = skill if len(skill) else exact[:0]
    rounded = [coarse_scores(skill[skill["period"] == name], len(blocks[name])) for name in blocks]
    return Scores(exact, pd.concat(rounded).sort_index())
