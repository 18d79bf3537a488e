"""Telling from the name of a licence whether it lets anyone pass data on."""

import re

#: Patterns for names that have lost their case, spaces, digits and punctuation.
_OPEN = (
    "(cc|creativecommons)(by|attribution)(sa|sharealike)?",
    "(cc|creativecommons)zero",
    "(cc|us)?publicdomain(mark|dedication)?|ccpd(m|dc)|usgovernmentwork",
    "(odc)?(odbl|pddl)|odcby|opendatabase|opendatacommons(attribution)?",
    "ogl(uk|canada)?|opengovernment(licen[cs]e)?(uk|canada)?",
    "etalab|licenceouverte(openlicen[cs]e)?",
    "(dlde|datenlizenzdeutschland)(by|zero|namensnennung)|nlod|iodl|ogdltaiwan",
    "cdla(permissive|sharing)|ouda|mit|apache|bsdclause|unlicense",
)
_FILLERS = (
    "the|licen[cs]e|version|v|international|universal|unported|generic|igo|au|nz|us|de|deed(en)?|legalcode"
)
_NAME = "|".join(_OPEN)
_LICENCE = re.compile(f"(the)?({_NAME})({_NAME}|{_FILLERS})*")
_LINK = re.compile(r"(https?://)?(www\.)?creativecommons\.org/(licenses|publicdomain)/")


def is_open(licence: str) -> bool:
    """Tell whether the whole text names terms under which anyone may publish and adapt the data.

    NonCommercial and NoDerivatives are not such terms: only the user knows a release's purpose, and a
    release converts and averages the record.

    >>> is_open("CC BY 4.0"), is_open("CC-BY-NC-4.0"), is_open("not CC BY"), is_open("ODbL-1.0 OR Other")
    (True, False, False, True)
    """
    text = _LINK.sub("cc", licence)
    # Brackets are ignored, so take the stricter reading of an SPDX expression that has both operators.
    return all(any(map(_names_open_licence, part.split(" OR "))) for part in text.split(" AND "))


def _names_open_licence(text: str) -> bool:
    letters = re.sub(r"[^\w?]|[\d_]", "", re.sub(r"\bcc[ -]?0", "cczero", text.casefold()))
    return bool(_LICENCE.fullmatch(letters))


def names_grdc(text: str) -> bool:
    """Tell whether a name or a file's header credits GRDC. Its part of Caravan is open.

    >>> names_grdc("grdc.bafg.de"), names_grdc("Global Runoff Data Centre"), names_grdc("GRDC-Caravan")
    (True, True, False)
    """
    return (
        bool(re.search(r"\bgrdc|global runoff data", text, re.IGNORECASE)) and "caravan" not in text.lower()
    )
