"""``CITATION.cff``, in version 1.2.0 of the Citation File Format."""

import re
from collections.abc import Iterable
from typing import Any, TypeVar

import yaml

from reconstruct.archive.documents import attributions, citation, summary, title
from reconstruct.archive.manifest import InputCredit, Manifest, Methods
from reconstruct.archive.metadata import Author

Item = TypeVar("Item")

#: The format's `license` takes only the SPDX identifiers of May 2021. These are the ones used for data.
_LICENCES = [
    *(
        f"CC-BY{terms}-{version}"
        for terms in ("", "-SA", "-ND", "-NC", "-NC-SA", "-NC-ND")
        for version in ("1.0", "2.0", "2.5", "3.0", "4.0")
    ),
    *("CC0-1.0", "CC-PDDC", "ODbL-1.0", "ODC-By-1.0", "PDDL-1.0", "CDLA-Permissive-1.0", "CDLA-Sharing-1.0"),
    *("OGL-UK-1.0", "OGL-UK-2.0", "OGL-UK-3.0", "OGL-Canada-2.0", "etalab-2.0", "NLOD-1.0", "O-UDA-1.0"),
    *("MIT", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "GPL-3.0-only", "GPL-3.0-or-later", "EUPL-1.2"),
]
_DOI = re.compile(r"10\.\d{4,9}(\.\d+)?/[A-Za-z0-9:/_;\-.()\[\]\\]+")
_URL = re.compile(r"(https?|s?ftp)://\S+")


def citation_file(manifest: Manifest, methods: Methods) -> bytes:
    """Describe a release. What the format's own fields refuse is said in the abstract."""
    metadata, licences = manifest.metadata, spdx_identifiers(manifest.metadata.license)
    content: dict[str, Any] = {
        "cff-version": "1.2.0",
        "message": f"Please cite this dataset as: {citation(manifest)}",
        "type": "dataset",
        "title": title(manifest),
        "abstract": f"{summary(manifest)} {methods.paragraph} {attributions(methods)}".strip(),
        "version": manifest.version,
        "date-released": manifest.created[:10],
        "authors": _distinct(map(_author, authors_of(manifest))),
    }
    for key, label, given, accepted in (
        ("doi", "DOI", metadata.doi, _DOI.fullmatch(metadata.doi) and metadata.doi),
        ("url", "Address", metadata.url, _URL.fullmatch(metadata.url) and metadata.url),
        ("license", "Licence", metadata.license, licences[0] if len(licences) == 1 else licences),
    ):
        if accepted:
            content[key] = accepted
        elif given:
            content["abstract"] += f" {label}: {given}."
    references = list(map(_reference, methods.stated))
    lists = {"keywords": _distinct(filter(None, metadata.keywords)), "references": _distinct(references)}
    content |= {key: items for key, items in lists.items() if items}
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True).encode()


def authors_of(manifest: Manifest) -> list[Author]:
    """List the authors, or one that stands for them, since every format of citations needs one."""
    return _distinct(manifest.metadata.authors) or [Author(name=f"The producers of {manifest.name}")]


def spdx_identifiers(expression: str) -> list[str]:
    """List the licences among which an expression lets a reader choose, or none unless all are known."""
    known = {name.casefold(): name for name in _LICENCES}
    choices = dict.fromkeys("-".join(name.split()) for name in expression.casefold().split(" or "))
    return [known[name] for name in choices] if choices.keys() <= known.keys() else []


def _distinct(items: Iterable[Item]) -> list[Item]:
    listed = list(items)
    return [item for place, item in enumerate(listed) if item not in listed[:place]]


def _author(author: Author) -> dict[str, str]:
    if author.is_person:
        family, _, given = map(str.strip, author.name.partition(","))
        fields = {"family-names": family, "given-names": given, "affiliation": author.affiliation}
    else:
        fields = {"name": f"{author.name} ({author.affiliation})" if author.affiliation else author.name}
    return {key: value for key, value in (fields | {"orcid": author.orcid}).items() if value}


def _reference(item: InputCredit) -> dict[str, Any]:
    credit = item.credit
    authors, year = credit.authors_and_year or (credit.name, "")
    fields = {
        "type": "data" if item.kind == "data" else "generic",
        "title": credit.name,
        "authors": [{"name": authors}],
        "year": year,
        **({"doi": credit.doi} if _DOI.fullmatch(credit.doi) else {"url": credit.url}),
        "notes": str(item),
    }
    return {key: value for key, value in fields.items() if value}
