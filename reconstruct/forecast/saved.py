"""The file of a forecast model, in every format that has been released."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from reconstruct.core import records
from reconstruct.core.errors import InputError
from reconstruct.forecast.forecaster import Forecaster
from reconstruct.models.profile import profile_from_format_1
from reconstruct.postprocess.intervals import interval_from_format_1

FORMAT = 3


@dataclass(frozen=True, eq=False)
class SavedForecaster:
    """A forecast model's file. `origin` has a hash of each thing that the model was made from."""

    forecaster: Forecaster
    origin: dict[str, str]
    format: int = FORMAT


def load_forecaster(path: str | Path) -> Forecaster:
    """Open one basin's saved forecast model.

    Parameters
    ----------
    path
        A file such as ``outputs/<name>/forecast/models/<basin>.safetensors``, of this or an earlier version.

    Returns
    -------
    Forecaster

    Raises
    ------
    InputError
        If the file is missing or damaged, or was made by a later version.
    """
    return read_saved(Path(path).expanduser()).forecaster


def read_saved(path: Path) -> SavedForecaster:
    """Read a forecast model with its origin. The errors are those of `load_forecaster`."""
    try:
        stored = records.plain(path.read_bytes())
        if stored["format"] <= FORMAT:
            migrate = {1: _from_format_1, 2: _from_format_2}.get(stored["format"], dict)
            return records.build(SavedForecaster, migrate(stored))
    except FileNotFoundError:
        raise InputError(f"there is no model {path}; `reconstruct forecast` trains and saves one") from None
    except (SafetensorError, KeyError, ValueError):
        raise InputError(f"{path} is damaged, or is no forecast model; restore it, or use --refit") from None
    raise InputError(f"{path} was made by a later version of this package; upgrade it")


def _from_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    """Its networks and intervals lay beside the other steps, and were the only method."""
    model = stored["forecaster"]
    return {"forecaster": {"method": model} | model, "origin": stored["origin"]}


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Its hashes are dropped, since they cannot be compared with those of today."""
    model, outline = stored["forecaster"], stored["basin"]["geometry"]
    drivers, spread = model["drivers"], model["spread"]
    if separation := model["separation"]:
        separation["filter"] = separation.pop("method")
    intervals = spread | {"by_lead": list(map(interval_from_format_1, spread["bands"]))}
    changes = {
        "basin": stored["basin"] | {"geometry": None if outline is None else records.shape_from(outline)},
        "drivers": drivers | {"profile": profile_from_format_1(drivers["summary"] | {"traits": {}})},
        "preprocessing": model,
        "method": {"ensemble": model["ensemble"], "intervals": intervals},
        "future_weather": model["method"]["future_weather"],
        "validation_nse": model["validation"],
    }
    return {"forecaster": model | changes, "origin": {}}
