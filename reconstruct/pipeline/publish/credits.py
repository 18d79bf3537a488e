"""Whom a study's inputs are credited to: as the recipe says, or else as the files show."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar

from pydantic import BaseModel

from reconstruct.archive.methods import Citations
from reconstruct.archive.redaction import public_text
from reconstruct.core.credits import Credit, if_known
from reconstruct.core.errors import InputError
from reconstruct.core.source import Files
from reconstruct.core.wording import joined
from reconstruct.forcing.settings import Sources
from reconstruct.io.origins import products_of
from reconstruct.pipeline.publish.provenance import sources_in
from reconstruct.pipeline.study.study import Study

Item = TypeVar("Item")

_VARIABLES = {
    "pr": "precipitation",
    **dict.fromkeys(["tas", "tasmin", "tasmax"], "temperature"),
    "pet": "potential evaporation",
    "hurs": "humidity",
    "ps": "pressure",
    "rsds": "radiation",
    "sfcwind": "wind",
}
#: So many of a source's files are opened. It may have thousands.
_SAMPLE = 6


@dataclass
class InputCitations(Citations):
    """The citing of the inputs that some `basins` were simulated from."""

    basins: Sequence[str] = ()
    _products_of: Callable[[str], list[Credit]] = field(default_factory=lambda: cache(products_of))

    def source(self, use: str, files: Files, named: Sequence[Credit] = (), **placeholders: str) -> list[str]:
        """Cite one source. `named` are the products that something beside its files shows it to be."""
        shown = self._shown(files, placeholders)
        recognised = [credit for credits in shown for credit in credits]
        if files.credit:
            # Files that bear out a stated credit may tell more, such as the weather behind Caravan.
            citations = {credit.citation for credit in recognised if credit.citation}
            others = [credit for credit in files.credit if credit.citation not in citations]
            return self.cite(use, recognised * (len(others) < len(files.credit)) + list(map(_public, others)))
        words = self.cite(use, [*named, *recognised])
        return words if named or (shown and all(shown)) else words + self.cite_file(use, files.file)

    def weather(self, sources: Sources, named: Sequence[Credit] = ()) -> str:
        """Say which variables come from where, as in "precipitation and temperature from ERA5"."""
        origins: dict[str, list[str]] = {}
        for name, spliced in sources.items():
            use = _VARIABLES.get(name, name.replace("_", " "))
            first, *others = dict.fromkeys(joined(self.source(use, files, named)) for files in spliced)
            if others:
                is_adjusted = all(files.adjust for files in spliced[1:])
                first += (
                    f", extended with {joined(others)}" + " after adjustment on their overlap" * is_adjusted
                )
            origins.setdefault(use, []).append(first)
            for files in spliced:
                if isinstance(files.elevation, Files) and files.elevation.file != files.file:
                    self.source("the elevation of the weather", files.elevation)
        variables: dict[str, list[str]] = {}
        for use, words in origins.items():
            variables.setdefault(joined(words), []).append(use)
        return "; ".join(f"{joined(uses)} from {origin}" for origin, uses in variables.items())

    def section(self, use: str, settings: BaseModel) -> dict[str, list[str]]:
        """Cite every source in a section of the recipe, by what it gives."""
        origins: dict[str, list[str]] = {}
        for given, files in sources_in(settings, use):
            origins.setdefault(given, []).extend(self.source(given, files))
        return origins

    def gauges(self, study: Study) -> str:
        """Cite the sources of `gauges` that hold a record of these basins."""
        gauges, words = [study.gauges[basin] for basin in self.basins], []
        for source in study.recipe.gauges:
            served = [gauge for gauge in gauges if source in gauge.sources]
            # A record that is joined from several sources does not tell which provider is whose.
            providers = dict.fromkeys(gauge.source for gauge in served if len(gauge.sources) == 1)
            named = [credit for provider in providers for credit in if_known(provider)]
            if source.name:
                named = if_known(source.name) or [Credit.model_construct(name=source.name)]
            if served and (source.credit or named):
                words += self.cite("observed discharge", map(_public, source.credit or named))
            elif served:
                words += self.source("observed discharge", source)
        return joined(words)

    def _shown(self, files: Files, placeholders: Mapping[str, str]) -> list[list[Credit]]:
        """Recognise a sample of a source's files."""
        paths: dict[str, None] = {}
        for basin in _spread(self.basins):
            with suppress(InputError):
                paths |= dict.fromkeys(files.paths(basin, **placeholders))
        if not paths:
            with suppress(InputError):
                paths = dict.fromkeys(files.paths(**placeholders))
        return list(map(self._products_of, _spread(list(paths))))


def _spread(items: Sequence[Item]) -> list[Item]:
    """Take a sample from the first item to the last."""
    places = {round(step * (len(items) - 1) / (_SAMPLE - 1)) for step in range(_SAMPLE)} if items else ()
    return [items[place] for place in sorted(places)]


def _public(credit: Credit) -> Credit:
    return credit.model_copy(update={key: public_text(text) for key, text in credit})
