"""``CITATION.cff``, in version 1.2.0 of the Citation File Format."""

import re
from typing import Any

import yaml

from reconstruct.archive.documents import citation, summary, title
from reconstruct.archive.manifest import Manifest
from reconstruct.archive.metadata import Author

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


def citation_file(manifest: Manifest) -> bytes:
    """Describe a release. What the format's own fields refuse is said in the abstract."""
    metadata = manifest.metadata
    authors = list(map(_author, metadata.authors))
    content: dict[str, Any] = {
        "cff-version": "1.2.0",
        "message": f"Please cite this dataset as: {citation(manifest)}",
        "type": "dataset",
        "title": title(manifest),
        "abstract": summary(manifest),
        "version": manifest.version,
        "date-released": manifest.created[:10],
        "authors": [author for place, author in enumerate(authors) if author not in authors[:place]]
        or [{"name": f"The producers of {manifest.name}"}],
    }
    for key, label, given, accepted in (
        ("doi", "DOI", metadata.doi, _DOI.fullmatch(metadata.doi) and metadata.doi),
        ("url", "Address", metadata.url, _URL.fullmatch(metadata.url) and metadata.url),
        ("license", "Licence", metadata.license, _licence(metadata.license)),
    ):
        if accepted:
            content[key] = accepted
        elif given:
            content["abstract"] += f" {label}: {given}."
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True).encode()


def _licence(expression: str) -> str | list[str] | None:
    """Return an identifier, or a list of them, which the format reads as a choice."""
    known = {name.casefold(): name for name in _LICENCES}
    choices = dict.fromkeys("-".join(name.split()) for name in expression.casefold().split(" or "))
    if not choices.keys() <= known.keys():
        return None
    identifiers = [known[name] for name in choices]
    return identifiers if len(identifiers) > 1 else identifiers[0]


def _author(author: Author) -> dict[str, str]:
    """Split a name only if it is known to be a person's. Any other is cited as it is written."""
    if author.kind == "person" or (author.kind is None and author.orcid):
        family, _, given = map(str.strip, author.name.partition(","))
        fields = {"family-names": family, "given-names": given, "affiliation": author.affiliation}
    else:
        fields = {"name": f"{author.name} ({author.affiliation})" if author.affiliation else author.name}
    return {key: value for key, value in (fields | {"orcid": author.orcid}).items() if value}
