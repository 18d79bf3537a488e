"""The models in a release, and running them on new weather."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError

from reconstruct.archive.published import Published, as_published
from reconstruct.archive.redaction import public_data
from reconstruct.core import records
from reconstruct.core.basin import Basin
from reconstruct.core.display import displayed
from reconstruct.core.errors import InputError
from reconstruct.core.flags import Flag
from reconstruct.core.periods import Observations, Split
from reconstruct.core.records import Dataset, build, returned_by
from reconstruct.core.settings import suggestion
from reconstruct.core.wording import described
from reconstruct.models.contract import Model, check_like_fitted
from reconstruct.models.products import OWN, Blend, join_products, product_of
from reconstruct.models.registry import model_from
from reconstruct.pipeline.fit.posterior import PosteriorSets, with_posterior
from reconstruct.postprocess.postprocessor import Postprocessor

if TYPE_CHECKING:
    from reconstruct.postprocess.series import Series

#: Of a saved model. The constants that corrections and intervals apply it with are part of it.
FORMAT = 2


def basin_file(folder: str, stem: str) -> str:
    return f"{folder}/{stem}.safetensors"


def shared_file(folder: str, part: int) -> str:
    return f"{folder}/shared/{part}.safetensors"


@dataclass(frozen=True, eq=False)
class StoredModel:
    """One basin's file in a release's ``models/``. The shared parts have files of their own."""

    model: dict[str, Any]
    basin: Basin
    inputs: dict[str, str]
    fitted: Any
    shared_parts: int
    postprocessor: Postprocessor
    posterior: PosteriorSets | None
    ungauged: bool = False
    format: int = FORMAT


@displayed("saved_model")
@dataclass(frozen=True, eq=False, repr=False)
class SavedModel:
    """One basin's fitted model with its correction and prediction intervals. It needs no observations.

    Attributes
    ----------
    model : Model
        The model's settings.
    basin : Basin
        Its area, elevation bands and ice.
    inputs : dict
        The units of each forcing variable that it was fitted with.
    fitted, shared
        What `Model.fit` learnt for this basin, and `Model.fit_shared` across all basins.
    postprocessor : Postprocessor
        The fitted correction and intervals, and GLUE's choice of runs.
    posterior : PosteriorSets or None
        The parameter sets that give the members, if those are drawn from a posterior.
    ungauged : bool
        Whether it was made without any observation of this basin.
    """

    model: Model
    basin: Basin
    inputs: dict[str, str]
    fitted: Any
    shared: Sequence[Any]
    postprocessor: Postprocessor
    posterior: PosteriorSets | None = None
    ungauged: bool = False

    def forcing(
        self,
        sources: Mapping[str, Any],
        products: Mapping[str, Mapping[str, Any]] | None = None,
        **options: Any,
    ) -> Dataset:
        """Build this basin's forcing by elevation band.

        Parameters
        ----------
        sources : dict
            A recipe's ``forcing`` section. A source may also be a `xarray.DataArray` with ``units``.
        products : dict, optional
            As ``products.candidates``: all or some of the further products that the release used.
        **options
            ``dem``, ``covariates`` and ``period``, as in a recipe. Give the DEM that the release used.

        Returns
        -------
        xarray.Dataset
            ``pr`` and ``pet`` (mm/day) and ``tas`` (degC) on (time, band), and other variables on time.
        """
        from reconstruct.forcing.build import basin_forcing
        from reconstruct.forcing.settings import with_product

        def built(given: Mapping[str, Any], **changes: Any) -> Dataset:
            return basin_forcing(given, [self.basin], **options | changes)[self.basin.id]

        forcing, further, used = built(sources), {}, sorted(set(map(product_of, self.inputs)) - {OWN})
        for name, product in (products or {}).items():
            if product and name not in used:
                raise InputError(
                    f"the model has no further product {name!r}; it has {', '.join(used) or 'none'}"
                )
            if product:
                further[name] = built(with_product(sources, product), period=None)
        return join_products(forcing, further)

    def simulate(self, forcing: Dataset) -> Dataset:
        """Run the model without its correction.

        Parameters
        ----------
        forcing : xarray.Dataset
            By elevation band, as `forcing` builds it.

        Returns
        -------
        xarray.Dataset
            ``runoff`` and ``members`` in mm/day, as `Model.predict` describes them.

        Raises
        ------
        InputError
            If the forcing lacks a variable, a unit or a band that the model was fitted with.
        """
        given = {OWN, *map(product_of, forcing.data_vars)}
        inputs = {name: units for name, units in self.inputs.items() if product_of(name) in given}
        check_like_fitted(forcing, self.basin, inputs)
        prediction = self.model.predict(self.basin, forcing, self.fitted, self.shared)
        return with_posterior(prediction, self.posterior, self.model, self.basin, forcing)

    def run(self, forcing: Dataset) -> "Series":
        """Like `simulate`, but return the corrected ``daily``, ``monthly`` and ``annual`` variables."""
        return self.postprocess(forcing, self.simulate(forcing))

    def postprocess(
        self,
        forcing: Dataset,
        prediction: Dataset,
        split: Split | None = None,
        observed: Observations | None = None,
        realisations: bool = True,
    ) -> "Series":
        """Turn what `simulate` gave into the release variables. `split` and `observed` only set flags."""
        from reconstruct.postprocess.series import apply_series

        series = apply_series(
            self.postprocessor, self.basin, forcing, prediction, split, observed, realisations
        )
        for flows in (series.daily, series.monthly) if self.ungauged else ():
            if flows is not None:
                flows["flag"] |= int(Flag.UNGAUGED)
        return series

    def predict(self, forcing: Dataset | Mapping[str, Any], **options: Any) -> Dataset:
        """Give the release variables for any weather.

        Parameters
        ----------
        forcing : xarray.Dataset or dict
            Forcing by elevation band, or else the sources that `forcing` takes.
        **options
            Those of `forcing`.

        Returns
        -------
        xarray.Dataset
            ``discharge``, its interval and its components in m3/s, and ``flag``, at the forcing's step.
        """
        import xarray as xr

        banded = isinstance(forcing, xr.Dataset) and "band" in forcing.dims
        series = self.run(forcing if banded else self.forcing(dict(forcing), **options))  # type: ignore[arg-type]
        return series.monthly if series.daily is None else series.daily

    def stored(self) -> StoredModel:
        """Return what a release keeps for this basin, without the producer's folders."""
        settings, parts = public_data(self.model.model_dump(mode="json")), len(self.shared)
        return StoredModel(
            settings,
            self.basin,
            self.inputs,
            self.fitted,
            parts,
            self.postprocessor,
            self.posterior,
            self.ungauged,
        )

    @classmethod
    def restore(cls, stored: StoredModel, shared: Sequence[Any]) -> Self:
        """Invert `stored`, given the plain data of the shared parts."""
        model = Blend(**stored.model) if stored.model["kind"] == "blend" else model_from(stored.model)
        fitted = build(returned_by(model.fit), stored.fitted)
        parts = [build(returned_by(model.fit_shared), part) for part in shared]
        return cls(
            model,
            stored.basin,
            stored.inputs,
            fitted,
            parts,
            stored.postprocessor,
            stored.posterior,
            stored.ungauged,
        )


def load_model(release: Published | str | Path, basin: str) -> SavedModel:
    """Open one basin's model from a release, checking its files against the manifest.

    Parameters
    ----------
    release : Published, path or URL
        One version of a dataset, such as ``outputs/example/1.0.0``.
    basin : str
        The basin's id.

    Returns
    -------
    SavedModel

    Raises
    ------
    InputError
        If the release lacks the basin or its model, or needs a package that is not installed.
    """
    release = as_published(release)
    basins = release.description.basins
    if basin not in basins:
        raise InputError(f"{release.url} has no basin {basin!r}: {suggestion(str(basin), list(basins))}")
    file = basin_file("models", basins[basin].file)
    if file not in release.description.files:
        raise InputError(f"{release.url} holds no models; open the release that it was made from")
    stored = records.plain(release.read(file))
    shared = [release.read(shared_file("models", part)) for part in range(stored["shared_parts"])]
    return model_of_any_format(stored, list(map(records.plain, shared)))


def model_of_any_format(stored: dict[str, Any], shared: list[Any]) -> SavedModel:
    """Make a model from the plain data of its files."""
    if stored["format"] > FORMAT:
        raise InputError("this model was saved by a later version of streamflow-reconstruct; upgrade it")
    if stored["format"] == 1:
        from reconstruct.pipeline.fit.migrations import from_format_1

        stored, shared = from_format_1(stored, shared)
    try:
        return SavedModel.restore(build(StoredModel, stored), shared)
    except ValidationError as faults:
        raise InputError(f"cannot open the saved model: {'; '.join(described(faults))}") from None
