"""The recipe's ``metadata`` section, which a release repeats in its manifest and its documents."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from reconstruct.core.settings import Settings


class Author(Settings):
    """A person or an organisation. A bare string is the name.

    A person is named "Family, Given", and has ``kind: person`` or an ORCID.
    """

    name: str = Field(pattern=r"\w")
    kind: Literal["person", "organisation"] | None = None
    affiliation: str = ""
    orcid: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @property
    def is_person(self) -> bool:
        """Whether the name is known to be a person's. Any other is cited as it is written."""
        return self.kind == "person" or (self.kind is None and bool(self.orcid))

    @field_validator("orcid")
    @classmethod
    def _orcid_address(cls, orcid: str) -> str:
        match = re.search(r"(\d{4}-){3}\d{3}[\dX]$", orcid.strip())
        if orcid and not match:
            raise ValueError("an ORCID looks like 0000-0000-0000-0000")
        return f"https://orcid.org/{match[0]}" if match else ""


class Metadata(Settings):
    """What a data repository asks for."""

    title: str = ""
    summary: str = ""
    license: str = ""
    authors: tuple[Author, ...] = ()
    citation: str = ""
    doi: str = ""
    url: str = ""
    publisher: str = ""
    keywords: tuple[str, ...] = ()
    #: Also write each store as a NetCDF file.
    netcdf: bool = False

    @field_validator("authors", "keywords", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, str | dict) else given

    @field_validator("doi")
    @classmethod
    def _bare_doi(cls, doi: str) -> str:
        match = re.search(r"10\.\d{4,9}(\.\d+)*/\S+$", doi.strip())
        if doi and not match:
            raise ValueError("a DOI looks like 10.1234/name")
        return match[0] if match else ""
