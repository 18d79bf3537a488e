"""Whom a release must credit for its inputs, and the `credit` key of a recipe's sources."""

import re
from collections.abc import Generator
from difflib import get_close_matches
from functools import cache
from importlib import resources
from typing import Any
from urllib.parse import quote, unquote

import yaml
from pydantic import Field, field_validator, model_validator

from reconstruct.core.settings import Settings

_DOI = re.compile(r"(?:doi:\s*|https?://(?:dx\.)?doi\.org/)?(10\.\d{4,9}(?:\.\d+)*/\S+)", re.IGNORECASE)
_AUTHORS_AND_YEAR = re.compile(r"([^()]{1,40}) \((\d{4}[a-z]?)\)")


class Credit(Settings):
    """One product or provider. Bare text is the name of a known product, or else of any other.

    Attributes
    ----------
    name : str
        What the methods call it.
    citation : str
        The full reference. If it begins as ``Author et al. (2020)``, the methods cite it so.
    url : str
        A DOI or an address.
    license : str
        Its terms. They never decide whether observations are published.
    attribution : str
        The words that those terms require. ``{year}`` stands for the year of the release.

    Examples
    --------
    >>> Credit.model_validate("ERA5 Land").in_text
    'ERA5-Land (Muñoz-Sabater et al., 2021)'
    >>> print(Credit(name="Invented gauges", url="doi:10.1234/abc", license="CC0-1.0"))
    Invented gauges. https://doi.org/10.1234/abc Terms: CC0-1.0.
    """

    name: str = Field(pattern=r"\w")
    citation: str = ""
    url: str = ""
    license: str = ""
    attribution: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        products = _products()
        if _spelling(given) in products:
            return products[_spelling(given)]
        if close := get_close_matches(_spelling(given), products, n=1, cutoff=0.75):
            raise ValueError(
                f"{given!r} is not a known product: did you mean {products[close[0]]['name']!r}? "
                "For another, give {name: ..., citation: ...}"
            )
        return {"name": given}

    @field_validator("url")
    @classmethod
    def _as_address(cls, url: str) -> str:
        if doi := _DOI.fullmatch(url.strip()):
            return f"https://doi.org/{quote(unquote(doi[1]), safe='/:;()')}"
        if url and not re.fullmatch(r"(https?|ftp)://\S+", url.strip()):
            raise ValueError("give a DOI such as 10.1234/name, or an address that starts with https://")
        return url.strip()

    @property
    def doi(self) -> str:
        return unquote(doi[1]) if (doi := _DOI.fullmatch(self.url)) else ""

    @property
    def authors_and_year(self) -> tuple[str, str] | None:
        return (cited[1], cited[2]) if (cited := _AUTHORS_AND_YEAR.match(self.citation)) else None

    @property
    def in_text(self) -> str:
        """The name, with the authors and the year."""
        return f"{self.name} ({', '.join(cited)})" if (cited := self.authors_and_year) else self.name

    def __str__(self) -> str:
        terms = self.license and f"Terms: {self.license}"
        parts = [*map(_sentence, (self.name, self.citation)), self.url, _sentence(terms), self.attribution]
        return " ".join(filter(None, parts))


def _sentence(text: str) -> str:
    return text and f"{text.strip().removesuffix('.')}."


def _spelling(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


@cache
def _products() -> dict[str, dict[str, str]]:
    """Read the known products, by the spellings of their keys and of their names."""
    products = yaml.safe_load(resources.files(__package__).joinpath("credits.yaml").read_bytes())
    return {_spelling(name): fields for key, fields in products.items() for name in (key, fields["name"])}


def known(name: str) -> Credit:
    """Give the credit of a product in ``credits.yaml``.

    >>> known("rgi-7").doi
    '10.5067/f6jmovy5navz'
    """
    return Credit.model_validate(_products()[_spelling(name)])


def if_known(name: str) -> list[Credit]:
    """Give the credit of a product with this very name, if there is one."""
    return [known(name)] if _spelling(name) in _products() else []


class Credited(Settings):
    """Settings of an input that may name whom to credit.

    A credit changes no value. So it is no part of the settings' equality, hash, iteration or dump, from
    which the keys of cached work and of fits are made.

    Attributes
    ----------
    credit : tuple of Credit
        One or several. They overrule what the files show.
    """

    credit: tuple[Credit, ...] = Field((), exclude=True, repr=False)

    @field_validator("credit", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | dict | Credit) else given or ()

    def __iter__(self) -> Generator[tuple[str, Any], None, None]:
        yield from (field for field in super().__iter__() if field[0] != "credit")

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is type(self)
            and dict(self) == dict(other)
            and self.__pydantic_private__ == other.__pydantic_private__
        )

    def __hash__(self) -> int:
        return hash(self.model_dump_json())
