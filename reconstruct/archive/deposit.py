"""A release's metadata for a data repository: in DataCite's schema 4.5, and as Zenodo's API takes them."""

import html
import json
from typing import Any

from reconstruct.archive.citation import authors_of, spdx_identifiers
from reconstruct.archive.documents import NO_LICENCE, observation_terms, summary, title
from reconstruct.archive.manifest import DATACITE, ZENODO
from reconstruct.archive.metadata import Author
from reconstruct.archive.methods import methods_of
from reconstruct.archive.published import Published
from reconstruct.io.licences import is_open

#: DataCite's code for a value that is yet to be assigned.
_TO_BE_ASSIGNED = "(:tba)"
_KEYWORDS = ("streamflow", "river discharge", "hydrology")


def deposit_files(release: Published) -> dict[str, bytes]:
    """Return both descriptions, by their names in a packed release."""
    contents = {DATACITE: _datacite(release), ZENODO: _zenodo(release)}
    return {
        name: f"{json.dumps(_filled(content), indent=1, ensure_ascii=False)}\n".encode()
        for name, content in contents.items()
    }


def _filled(content: Any) -> Any:
    """Drop the fields that are empty, which both schemas refuse."""
    if isinstance(content, dict):
        return {key: _filled(value) for key, value in content.items() if value not in ("", [], None)}
    return list(map(_filled, content)) if isinstance(content, list) else content


def _related(release: Published) -> dict[str, str]:
    """Give the DOI or else the address of all that is credited, with DataCite's word for its relation."""
    return {
        item.credit.doi or item.credit.url: "References" if item.kind == "method" else "IsDerivedFrom"
        for item in methods_of(release).credits
        if item.credit.url
    }


def _terms(release: Published) -> list[str]:
    return [*observation_terms(release.table("basins")), *map(str, methods_of(release).credits)]


def _datacite(release: Published) -> dict[str, Any]:
    manifest, basins = release.description, release.table("basins")
    metadata, identifiers = manifest.metadata, spdx_identifiers(manifest.metadata.license)
    rights = [
        {"rights": name, "rightsIdentifier": name, "rightsIdentifierScheme": "SPDX"} for name in identifiers
    ]
    texts = {"Abstract": summary(manifest), "Methods": methods_of(release).paragraph}
    texts["Other"] = "\n".join(_terms(release))
    places = basins[["lon", "lat"]].assign(lon=(basins["lon"] + 180) % 360 - 180).round(4)
    (west, south), (east, north) = places.min(), places.max()
    box = {"westBoundLongitude": west, "eastBoundLongitude": east}
    box |= {"southBoundLatitude": south, "northBoundLatitude": north}
    return {
        "doi": metadata.doi,
        "url": metadata.url,
        "types": {"resourceTypeGeneral": "Dataset", "resourceType": "Simulated river discharge"},
        "creators": list(map(_creator, authors_of(manifest))),
        "titles": [{"title": title(manifest)}],
        "publisher": {"name": metadata.publisher or _TO_BE_ASSIGNED},
        "publicationYear": manifest.created[:4],
        "version": manifest.version,
        "subjects": [{"subject": keyword} for keyword in dict.fromkeys(metadata.keywords or _KEYWORDS)],
        "dates": [
            {"date": manifest.created[:10], "dateType": "Created"},
            {
                "date": "{}/{}".format(*manifest.period),
                "dateType": "Other",
                "dateInformation": "Period covered",
            },
        ],
        "rightsList": rights or [{"rights": metadata.license or NO_LICENCE}],
        "descriptions": [
            {"description": text, "descriptionType": kind} for kind, text in texts.items() if text
        ],
        "geoLocations": [{"geoLocationBox": box}],
        "relatedIdentifiers": [
            {
                "relatedIdentifier": identifier,
                "relatedIdentifierType": "DOI" if identifier.startswith("10.") else "URL",
                "relationType": relation,
            }
            for identifier, relation in _related(release).items()
        ],
        "formats": ["application/zip"],
        "schemaVersion": "http://datacite.org/schema/kernel-4",
    }


def _creator(author: Author) -> dict[str, Any]:
    family, _, given = map(str.strip, author.name.partition(","))
    orcid = {
        "nameIdentifier": author.orcid,
        "nameIdentifierScheme": "ORCID",
        "schemeUri": "https://orcid.org",
    }
    person = {"nameType": "Personal", "familyName": family, "givenName": given}
    return {
        "name": author.name,
        **(person if author.is_person else {"nameType": author.kind and "Organizational"}),
        "nameIdentifiers": [orcid] if author.orcid else [],
        "affiliation": [{"name": author.affiliation}] if author.affiliation else [],
    }


def _zenodo(release: Published) -> dict[str, Any]:
    manifest, methods = release.description, methods_of(release)
    metadata = manifest.metadata
    licences = [name.lower() for name in spdx_identifiers(metadata.license)]
    licences += ["other-open"] * is_open(metadata.license)
    terms = f"Licence: {metadata.license}." if metadata.license else NO_LICENCE
    # Zenodo puts an open record that names no licence under CC0.
    access = {"access_right": "restricted", "access_conditions": _html(terms)}
    return {
        "upload_type": "dataset",
        "title": title(manifest),
        "creators": [
            {"name": author.name, "affiliation": author.affiliation, "orcid": author.orcid.rpartition("/")[2]}
            for author in authors_of(manifest)
        ],
        "description": _html(summary(manifest), methods.paragraph),
        "notes": _html(terms, *_terms(release)),
        "version": manifest.version,
        "publication_date": manifest.created[:10],
        # Zenodo takes only others' DOIs here. One of its own is reserved with the record.
        "doi": "" if metadata.doi.startswith("10.5281/") else metadata.doi,
        **({"access_right": "open", "license": licences[0]} if licences else access),
        "keywords": list(metadata.keywords or _KEYWORDS),
        "related_identifiers": [
            {"identifier": identifier, "relation": relation[0].lower() + relation[1:]}
            for identifier, relation in _related(release).items()
        ],
    }


def _html(*paragraphs: str) -> str:
    return "".join(f"<p>{html.escape(paragraph, quote=False)}</p>" for paragraph in paragraphs)
