"""The recipe's ``metadata`` section, which a release repeats in its manifest and its documents."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator, model_validator

from reconstruct.core.settings import Settings


class Author(Settings):
    """A person or an organisation. Bare text is the name.

    Attributes
    ----------
    name
        Write a person's name as "Family, Given". Any other name is cited as it is written.
    kind
        By default an author is a person only if there is an `orcid`.
    affiliation
        The author's institution.
    orcid
        The author's ORCID, such as 0000-0000-0000-0000.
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
    """What a data repository asks for.

    Attributes
    ----------
    title
        The title of the dataset.
    summary
        A description in one or two sentences.
    license
        The licence of the dataset, such as ``CC-BY-4.0``. It does not decide whether observations are
        published.
    authors
        The authors, in the order in which they are cited.
    citation
        Your own citation, in place of the one that is made from the other keys.
    doi
        The DOI that you have reserved for the dataset.
    url
        The address of the dataset's page.
    publisher
        The repository or institution that publishes it.
    keywords
        Words by which a repository can find it.
    netcdf
        Whether each Zarr store is also written as a NetCDF file.
    """

    title: str = ""
    summary: str = ""
    license: str = ""
    authors: tuple[Author, ...] = ()
    citation: str = ""
    doi: str = ""
    url: str = ""
    publisher: str = ""
    keywords: tuple[str, ...] = ()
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
