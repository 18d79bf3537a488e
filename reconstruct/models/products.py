"""Any model on several forcing products at once: it is fitted to each, and their flows are blended.

The forcing holds the recipe's own variables and each further product's, as ``pr@daymet``. Those are NaN
outside the product's span.

Each basin has weights for each set of products that is present. They give the least out-of-fold squared
error on the training years, and are drawn a little towards equality. They sum to one and are not negative.
In an ungauged basin they are equal.

A product is fitted in a basin if it covers two years of the training record, or nine tenths of a shorter one.
Otherwise it is not used there, and a note says so.

A product that starts late spins up for a year, and its weight then grows over 90 days. Products drift apart
over decades, which would make a step. So in such a basin every product's flow is scaled to that of the
recipe's own forcing over about the last three years. A product that ends early fades out over the next 90
days. Where fewer products are present, the intervals are widened by the ratio of the blends' expected errors.

No product is shifted in time, so no value depends on later weather. Each product's own fit takes up what it
can of a lag, and the weights take the rest.

Rain, snow and ice melt are blended like the flow. Glacier area, mass balance and yearly weather are those of
the recipe's own forcing. ``hybrid`` gives each product a lighter fit, and other models cost as many fits as
there are products.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny

from reconstruct.core.basin import Basin, Case
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Period, axis_step, covered
from reconstruct.core.records import Dataset, build, returned_by
from reconstruct.models.blending import Blending, blend_factors, fit_blending
from reconstruct.models.contract import Model
from reconstruct.models.registry import model_from

#: The name of the recipe's own forcing among the products.
OWN = ""

#: A product is fitted if it covers this many days of the record, or nearly all. Without one, any days count.
_FEWEST_DAYS = 730


def join_products(forcing: Dataset, products: Mapping[str, Dataset]) -> Dataset:
    """Add further products to a basin's forcing, on its time axis."""
    for product, weather in products.items():
        if axis_step(weather.indexes["time"]) != (step := axis_step(forcing.indexes["time"])):
            raise InputError(f"product {product} is not {step}, as the forcing is; leave it out")
        on_axis = weather.reset_coords(drop=True).reindex(time=forcing["time"])
        forcing = forcing.assign({f"{name}@{product}": on_axis[name].variable for name in on_axis.data_vars})
        forcing = forcing.assign_attrs({f"{name}@{product}": text for name, text in weather.attrs.items()})
    return forcing


def product_of(variable: object) -> str:
    return str(variable).partition("@")[2]


def product_forcing(forcing: Dataset, product: str) -> Dataset | None:
    """Take one product's forcing out again, on its own span. Without two steps of it, there is none."""

    def plain(names: Iterable[Any]) -> dict[str, str]:
        return {name: name.partition("@")[0] for name in names if product_of(name) == product}

    if not (names := plain(forcing.data_vars)):
        return None
    weather = forcing[list(names)].rename(names).dropna("time", subset=["pr"])
    weather.attrs = {short: forcing.attrs[name] for name, short in plain(forcing.attrs).items()}
    return weather if weather.sizes["time"] > 1 else None


def product_case(case: Case, product: str) -> Case | None:
    """Narrow a case to one product, unless that covers too little of the record to be fitted."""
    if (forcing := product_forcing(case.forcing, product)) is None:
        return None
    observed = case.observed.on_axis(forcing.indexes["time"])
    part = Case(case.basin, forcing, observed)
    count = _observed_days if len(case.observed) else _forced_days
    return part if count(part) >= min(_FEWEST_DAYS, 0.9 * count(case)) else None


def _observed_days(case: Case) -> int:
    return int(case.observed.days.sum())


def _forced_days(case: Case) -> int:
    first, last = covered(case.forcing.indexes["time"])
    return (last - first).days


@dataclass(frozen=True, eq=False)
class BlendFit:
    """The model's fit to each product that could be fitted, the recipe's own first, and their blending."""

    fits: dict[str, Any]
    blending: Blending


class Blend(Model):
    """A `model` for the recipe's own forcing and for each further product. A recipe asks by `products.use`.

    Each stage is the model's own, by product. Shared parts are listed product after product.
    """

    revision = 1

    kind: str = "blend"
    model: Annotated[SerializeAsAny[Model], BeforeValidator(lambda given: model_from(given))]
    products: tuple[str, ...]

    def revisions(self) -> list[int]:
        return [*super().revisions(), *self.model.revisions()]

    def trains_networks(self) -> bool:
        return self.model.trains_networks()

    def serves_ungauged(self) -> bool:
        return self.model.serves_ungauged()

    def pretrained_years(self, basin: Basin) -> list[Period]:
        return self.model.pretrained_years(basin)

    def unlike_training(self, basin: Basin, forcing: Dataset) -> list[str]:
        return self.model.unlike_training(basin, product_forcing(forcing, OWN) or forcing)

    def shared_parts(self) -> int:
        return len(self._all) * self.model.shared_parts()

    def prepare(self, case: Case, seed: int, base: Any = None) -> dict[str, Any]:
        return {
            name: self.model.prepare(part, self._seed(seed, name)) for name, part in self._cases(case).items()
        }

    def sample(self, case: Case, prepared: dict[str, Any]) -> dict[str, Any]:
        kind = returned_by(self.model.prepare)
        return {
            name: self.model.sample(part, build(kind, prepared[name]))
            for name, part in self._cases(case).items()
        }

    def fit_shared(self, part: int, samples: Iterable[dict[str, Any]], seed: int) -> Any:
        position, part = divmod(part, self.model.shared_parts())
        name, kind = self._all[position], returned_by(self.model.sample)
        # A basin that the product does not serve lends its own forcing, so that no part is left untrained.
        chosen = (build(kind, sample.get(name, sample[OWN])) for sample in samples)
        return self.model.fit_shared(part, chosen, self._seed(seed, name))

    def fit(self, case: Case, prepared: dict[str, Any], shared: Sequence[Any], seed: int) -> BlendFit:
        kind = returned_by(self.model.prepare)
        fits = {
            name: self.model.fit(
                part, build(kind, prepared[name]), self._shared(shared, name), self._seed(seed, name)
            )
            for name, part in self._cases(case).items()
        }
        return self._blended(case, fits, shared)

    def donation(self, basin: Basin, fitted: BlendFit) -> dict[str, Any]:
        kind = returned_by(self.model.fit)
        return {name: self.model.donation(basin, build(kind, fit)) for name, fit in fitted.fits.items()}

    def fit_ungauged(self, case: Case, donations: Sequence[dict[str, Any]], seed: int) -> BlendFit:
        kind, fits = returned_by(self.model.donation), {}
        for name, part in self._cases(case).items():
            donated = [build(kind, donation[name]) for donation in donations if name in donation]
            fits[name] = self.model.fit_ungauged(part, donated, self._seed(seed, name))
        return self._blended(case, fits, [])

    def predict(self, basin: Basin, forcing: Dataset, fitted: BlendFit, shared: Sequence[Any]) -> Dataset:
        """Blend the products that the forcing holds. ``error_scale`` says how much larger the errors are."""
        runs = self._predictions(basin, forcing, fitted.fits, shared)
        runs = [run.isel(member=slice(min(other.sizes["member"] for other in runs))) for run in runs]
        own, flows = runs[0], _stacked(runs, "runoff")

        factors, error_scale = blend_factors(fitted.blending, flows, own.indexes["time"])
        parts = np.nan_to_num(factors * flows)
        blended = {
            "runoff": parts.sum(axis=0),
            "held_out": np.where(
                own["held_out"].isnull(), np.nan, np.nansum(factors * _unseen(runs), axis=0)
            ),
            "members": np.nansum(factors[:, None] * _stacked(runs, "members"), axis=0),
            "member_nse": fitted.blending.weights @ _stacked(runs, "member_nse"),
        }
        # Without flow, the shares are those of the first product.
        parts[0] += 1e-12
        for name in map(str, own.data_vars):
            if name.startswith("share_"):
                blended[name] = np.nansum(parts * _stacked(runs, name), axis=0) / parts.sum(axis=0)
        series = {
            name: own[name].copy(data=values.astype(own[name].dtype)) for name, values in blended.items()
        }
        if elsewhere := own["held_out"].attrs.get("elsewhere"):
            mean = elsewhere.mean_runoff * fitted.blending.level / fitted.blending.mean_flow[0]
            series["held_out"].attrs["elsewhere"] = replace(elsewhere, mean_runoff=mean)
        return own.assign(series).assign(error_scale=("time", error_scale))

    @property
    def _all(self) -> tuple[str, ...]:
        return OWN, *self.products

    def _seed(self, seed: int, product: str) -> int:
        """Each product has its own, so that the blend also averages out the chance of each search."""
        return seed + 1000 * self._all.index(product)

    def _cases(self, case: Case) -> dict[str, Case]:
        return {name: part for name in self._all if (part := product_case(case, name))}

    def _shared(self, shared: Sequence[Any], product: str) -> list[Any]:
        count, kind = self.model.shared_parts(), returned_by(self.model.fit_shared)
        return [build(kind, part) for part in shared[count * self._all.index(product) :][:count]]

    def _blended(self, case: Case, fits: dict[str, Any], shared: Sequence[Any]) -> BlendFit:
        runs = self._predictions(case.basin, case.forcing, fits, shared)
        time = runs[0].indexes["time"]
        return BlendFit(fits, fit_blending(_stacked(runs, "runoff"), _unseen(runs), time, case.observed))

    def _predictions(
        self, basin: Basin, forcing: Dataset, fits: Mapping[str, Any], shared: Sequence[Any]
    ) -> list[Dataset]:
        """Run each product, and lay all on the forcing's axis. One that the forcing lacks is all NaN."""
        runs: list[Dataset] = []
        for name, fit in fits.items():
            if (weather := product_forcing(forcing, name)) is None:
                run = runs[0].isel(time=slice(0))
            else:
                learnt = build(returned_by(self.model.fit), fit)
                run = self.model.predict(basin, weather, learnt, self._shared(shared, name))
            runs.append(run.reindex(time=forcing.indexes["time"]))
        return runs


def _stacked(runs: Sequence[Dataset], name: str) -> np.ndarray:
    return np.stack([run[name].to_numpy() for run in runs], dtype=np.float64)


def _unseen(runs: Sequence[Dataset]) -> np.ndarray:
    """Return the out-of-fold flows. A product's best flow stands in where it trained on nothing."""
    held_out = _stacked(runs, "held_out")
    return np.where(np.isnan(held_out), _stacked(runs, "runoff"), held_out)
