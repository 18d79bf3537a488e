"""A package that adds a model, a network, a correction and a reader of an invented format."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.signal import lfilter

from reconstruct.bias_correction.contract import ValueMapping
from reconstruct.core.basin import basin_mean
from reconstruct.core.simulator import Parameter, ParameterSpace
from reconstruct.io.tables import Record
from reconstruct.models.conceptual import Conceptual
from reconstruct.models.networks.settings import Network


class Reservoir:
    space = ParameterSpace({"share": Parameter(0.1, 1, 0.5), "rate": Parameter(0.01, 0.5, 0.1, log=True)})

    def __init__(self, basin, forcing):
        self.time, self.pr = forcing.indexes["time"], basin_mean(forcing["pr"], basin)

    def details(self, parameters):
        flows = [lfilter([share * rate], [1, rate - 1], self.pr) for share, rate in parameters]
        return xr.Dataset({"runoff": (("set", "time"), flows)}, {"time": self.time})

    def __call__(self, parameters):
        return self.details(parameters)["runoff"].to_numpy()


class Linear(Conceptual):
    revision = 1
    kind: str = "linear"

    def build(self, basin, forcing, period, description):
        return Reservoir(basin, forcing)


class Gru(Network):
    revision = 1
    kind: str = "gru"
    cells: int = 8

    def build(self, inputs, outputs):
        from torch import nn

        class States(nn.GRU):
            def forward(self, sequence):
                return super().forward(sequence)[0]

        return nn.Sequential(States(inputs, self.cells), nn.Linear(self.cells, outputs))


@dataclass(frozen=True)
class Factor:
    value: float


class Ratio(ValueMapping):
    revision = 1
    kind: str = "ratio"

    def fit_values(self, sim, obs) -> Factor:
        return Factor(np.mean(obs) / np.mean(sim))

    def map_values(self, fitted, sim):
        return fitted.value * sim


def read(sheet, query):
    """Read a line ``INVENTED`` and then lines such as ``4.5 on 2001-01-31``."""
    if not sheet.text.startswith("INVENTED"):
        return None
    flows, dates = zip(*(line.split(" on ") for line in sheet.text.splitlines()[1:]), strict=True)
    return [Record(dates, flows, units="m3/s")]
