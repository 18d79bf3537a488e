"""How a release was made: as its manifest says or, where that is silent, as far as its recipe shows."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from reconstruct.archive.manifest import InputCredit, Methods
from reconstruct.archive.published import Published
from reconstruct.archive.redaction import public_path
from reconstruct.core.credits import Credit, if_known
from reconstruct.core.wording import joined

Kind = Literal["data", "method", "unstated"]


@dataclass
class Citations:
    """What a paragraph has cited so far, each with its uses."""

    _uses: dict[tuple[Credit, Kind], list[str]] = field(default_factory=dict)

    def cite(self, use: str, credits: Iterable[Credit], kind: Kind = "data") -> list[str]:
        """Note a use of some products, and return the words that cite each."""
        credits = list(credits)
        for credit in credits:
            self._uses.setdefault((credit, kind), []).append(use)
        return [credit.in_text for credit in credits]

    def cite_file(self, use: str, pattern: str) -> list[str]:
        """Note a use of files of unstated origin, and return the words that name them."""
        files = "files" if any(mark in pattern for mark in "*?{") else "file"
        return self.cite(use, [Credit(name=f"the {files} {public_path(pattern)}")], "unstated")

    def credits(self) -> list[InputCredit]:
        return [InputCredit(joined(uses), credit, kind) for (credit, kind), uses in self._uses.items()]


def dated(methods: Methods, year: int | str) -> Methods:
    """Put a release's year into the attributions that ask for it."""
    credits = []
    for item in methods.credits:
        attribution = item.credit.attribution.replace("{year}", str(year))
        credits.append(replace(item, credit=item.credit.model_copy(update={"attribution": attribution})))
    return replace(methods, credits=credits)


def methods_of(release: Published) -> Methods:
    """Give a release's paragraph of methods and its credits, whatever its format."""
    return release.description.methods or dated(_from_recipe(release), release.description.created[:4])


def _from_recipe(release: Published) -> Methods:
    """Say only what holds for any version of the package. The input files may be long gone."""
    from reconstruct.io.origins import products_named

    manifest, citations = release.description, Citations()
    recipe, version = manifest.recipe, manifest.software.get("streamflow-reconstruct", "")
    sentences = [f"Discharge was simulated with streamflow-reconstruct {version}".strip() + "."]
    if "model" in recipe:
        sentences.append(f"The model was {recipe['model']['kind']}, with the settings in manifest.json.")
    forcing = [source for sources in recipe.get("forcing", {}).values() for source in sources]
    for use, sources in (("forcing", forcing), ("observed discharge", recipe.get("gauges", ()))):
        if names := [name for source in sources for name in citations.cite_file(use, source["file"])]:
            sentences.append(f"The {use} was read from {joined(names)}.")
    providers = release.table("basins")["source"].dropna().str.split("; ").explode().unique()
    products = [credit for path in manifest.inputs for credit in products_named(path)]
    products += [credit for provider in providers for credit in if_known(provider)]
    if products:
        sentences.append(f"The inputs include {joined(citations.cite('input', products))}.")
    return Methods(" ".join(sentences), citations.credits())
