"""The models in a release, and running them on new weather."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from reconstruct.archive.manifest import public_data
from reconstruct.archive.published import Published, as_published
from reconstruct.core import state
from reconstruct.core.basin import Basin
from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion
from reconstruct.core.state import State
from reconstruct.models.contract import Model, check_like_fitted
from reconstruct.models.registry import model_from
from reconstruct.pipeline.codec import basin_from, basin_state

if TYPE_CHECKING:
    import xarray as xr

    from reconstruct.pipeline.series import Series

FORMAT = 1


def basin_file(folder: str, stem: str) -> str:
    return f"{folder}/{stem}.safetensors"


def shared_file(folder: str, part: int) -> str:
    return f"{folder}/shared/{part}.safetensors"


@dataclass(frozen=True, eq=False, repr=False)
class SavedModel:
    """One basin's fitted model with its correction and bands. It needs no observations.

    Attributes
    ----------
    inputs : dict
        The units of each forcing variable that it was fitted with.
    fitted, shared, series : State
        What was learnt for this basin, across all basins, and for the correction and bands.
    posterior : State, optional
        The parameter sets that give the members, if those are drawn from a posterior.
    """

    model: Model
    basin: Basin
    inputs: dict[str, str]
    fitted: State
    shared: Sequence[State]
    series: State
    posterior: State | None = None

    def __repr__(self) -> str:
        return f"<SavedModel: {self.model.kind} of basin {self.basin.id}, from {', '.join(self.inputs)}>"

    def forcing(self, sources: Mapping[str, Any], **options: Any) -> "xr.Dataset":
        """Build this basin's band forcing.

        Parameters
        ----------
        sources
            A recipe's ``forcing`` section. A source may also be a `xarray.DataArray` with ``units``.
        **options
            ``dem``, ``covariates`` and ``period``, as in a recipe. Give the DEM that the release used.
        """
        from reconstruct.forcing.build import basin_forcing

        return basin_forcing(sources, [self.basin], **options)[self.basin.id]

    def simulate(self, forcing: "xr.Dataset") -> "xr.Dataset":
        """Return the uncorrected runoff and members, in mm/day, for band forcing."""
        check_like_fitted(forcing, self.basin, self.inputs)
        prediction = self.model.predict(self.basin, forcing, self.fitted, self.shared)
        if self.posterior is None:
            return prediction
        from reconstruct.pipeline.posterior import with_posterior

        return with_posterior(prediction, self.posterior, self.model, self.basin, forcing)

    def run(self, forcing: "xr.Dataset") -> "Series":
        """Return the daily, monthly and yearly release variables for band forcing."""
        from reconstruct.pipeline.series import apply_series

        return apply_series(self.series, self.basin, forcing, self.simulate(forcing))

    def predict(self, forcing: "xr.Dataset | Mapping[str, Any]", **options: Any) -> "xr.Dataset":
        """Return ``discharge`` and the other release variables, in m3/s, at the forcing's step.

        `forcing` is band forcing, or else the sources and options that `forcing` takes.
        """
        import xarray as xr

        banded = isinstance(forcing, xr.Dataset) and "band" in forcing.dims
        series = self.run(forcing if banded else self.forcing(dict(forcing), **options))  # type: ignore[arg-type]
        return series.monthly if series.daily is None else series.daily

    def to_state(self) -> State:
        """Return all but the shared parts, which are saved once for all basins."""
        return {
            "format": FORMAT,
            "model": public_data(self.model.model_dump(mode="json")),
            "basin": basin_state(self.basin),
            "inputs": self.inputs,
            "fitted": self.fitted,
            "shared_parts": len(self.shared),
            "series": self.series,
            "posterior": self.posterior,
        }

    @classmethod
    def from_state(cls, saved: State, shared: Sequence[State]) -> Self:
        model, basin = model_from(saved["model"]), basin_from(saved["basin"])
        return cls(
            model, basin, saved["inputs"], saved["fitted"], shared, saved["series"], saved["posterior"]
        )


def load_model(release: Published | str | Path, basin: str) -> SavedModel:
    """Open one basin's model from a release's folder or URL, checking it against the manifest."""
    release = as_published(release)
    basins = release.manifest["basins"]
    if basin not in basins:
        raise InputError(f"{release.url} has no basin {basin!r}: {suggestion(str(basin), list(basins))}")
    file = basin_file("models", basins[basin]["file"])
    if file not in release.manifest["files"]:
        raise InputError(f"{release.url} holds no models; open the release that it was made from")
    saved = state.loads(release.read(file))
    if saved["format"] > FORMAT:
        raise InputError(f"{release.url} was made by a later version of this package; upgrade it")
    shared = [state.loads(release.read(shared_file("models", part))) for part in range(saved["shared_parts"])]
    return SavedModel.from_state(saved, shared)
