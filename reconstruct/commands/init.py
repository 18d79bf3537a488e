"""Making a workspace."""

import logging
import re
import tempfile
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from string import Template

import yaml

from reconstruct.bias_correction.chain import CHAINS
from reconstruct.core.errors import Findings, InputError

log = logging.getLogger(__name__)

_RECIPE = "reconstruct.yaml"


def workspace_files(example: bool) -> dict[str, str]:
    """Return the small text files of a new workspace, by their paths in it."""
    package = files("reconstruct")
    texts = {
        _RECIPE: (package / "example" / ("example.yaml" if example else "blank.yaml")).read_text("utf-8"),
        "catalogs/isimip3a.yaml": (package / "io" / "catalogs" / "isimip3a.yaml").read_text("utf-8"),
    }
    for name, chain in CHAINS.items():
        heading = f"# What `correction: {name}` applies, in this order.\n"
        texts[f"bias_correction/{name}.yaml"] = heading + yaml.safe_dump(chain, sort_keys=False)
    if example:
        from reconstruct.example.files import outlines
        from reconstruct.example.region import EXAMPLE, HEADWATERS

        texts["basins/basins.geojson"] = outlines(EXAMPLE, HEADWATERS)
    return texts


def init(
    folder: str | Path = ".",
    *,
    example: bool = False,
    gauges: str | Path | Sequence[str | Path] = (),
    since: int | None = None,
) -> Path:
    """Make a workspace, or add what one lacks. No file is overwritten.

    Parameters
    ----------
    folder : path
        Where to make it.
    example : bool
        Fill it with an invented mountain region, 1901-2019, instead of leaving a recipe to fill in.
    gauges : str, path or list of them
        Write a recipe that `fetch` can fill. Give gauges as ``agency:id``, such as ``usgs:01022500``, or
        one file of outlets with ``id``, ``lon``, ``lat`` and ``area_km2``, which is copied in, or both.
    since : int, optional
        With `gauges`, the archive's first year: 1940 by default, and 1901 at the earliest.

    Returns
    -------
    pathlib.Path
        The recipe's file.

    Raises
    ------
    InputError
        If the folder has another recipe, or other inputs where the example's would go, or if a gauge's id
        or the file of outlets is faulty.
    """
    if example and gauges:
        raise InputError("the example has gauges of its own; give `example` or `gauges`")
    if since is not None and not gauges:
        raise InputError("`since` is for the weather that is fetched; give `gauges` too")
    if gauges and re.fullmatch(r"\w{2,}:[\w-]+,?", str(folder)):
        raise InputError(
            f"{str(folder)!r} is a gauge, not a folder; join the gauges by commas, without spaces"
        )
    root = Path(folder).expanduser()
    contents = {name: text.encode() for name, text in workspace_files(example).items()}
    if gauges:
        contents |= _to_fetch(root, [gauges] if isinstance(gauges, str | Path) else gauges, since)
    generated = (root / "inputs" / "README.txt").is_file() and (root / "inputs" / "dem.tif").is_file()
    if not (example and generated):
        editable = [name for name in contents if name == _RECIPE or name.startswith("basins/")]
        taken = [name for name in editable if _holds_other(root / name, contents[name])]
        taken += ["inputs"] if example and any((root / "inputs").glob("*")) else []
        if taken:
            raise InputError(f"{root / taken[0]} exists and is never overwritten; choose another folder")
    for inner in ("basins", "bias_correction", "catalogs", "inputs", "outputs"):
        (root / inner).mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        if not (root / name).exists():
            (root / name).write_bytes(content)
    if example and not generated:
        _invent(root / "inputs")
    return root / _RECIPE


def _holds_other(path: Path, content: bytes) -> bool:
    return path.exists() and path.read_bytes().splitlines() != content.splitlines()


def _to_fetch(root: Path, gauges: Sequence[str | Path], since: int | None) -> dict[str, bytes]:
    """Make the recipe for some gauges, and the copy of any file of outlets."""
    from reconstruct.archive.names import file_stem
    from reconstruct.core.source import sidecars
    from reconstruct.downloads.outlines import listed_rows
    from reconstruct.downloads.settings import FetchSettings
    from reconstruct.io.messages import in_words

    tables = [Path(given).expanduser() for given in gauges if re.search(r"\.\w+$", str(given))]
    if len(tables) > 1:
        raise InputError(f"give one file of outlets, and not {len(tables)}; join them")
    ids = ",".join(str(given) for given in gauges if Path(given).expanduser() not in tables)
    with in_words():
        given = {"gauges": ids, "outlets": tables[0] if tables else None} | (
            {"since": since} if since else {}
        )
        settings = FetchSettings.model_validate(given)
    if not settings.lists_basins:
        raise InputError("no gauge is named; give ids such as usgs:01022500, or a file of outlets")
    listed_rows(settings, {}, Findings())
    outlets = f"basins/{tables[0].name}" if tables else None
    section = {"gauges": list(settings.gauges), "outlets": outlets, "since": settings.since}
    section = {key: value for key, value in section.items() if value}
    name = root.resolve().name
    basins = {"basins": {"ungauged": "missing"}} if tables else {}
    head = {"name": name if file_stem(name) == name else "my-archive", **basins, "fetch": section}
    template = Template((files("reconstruct") / "example" / "fetch.yaml").read_text("utf-8"))
    recipe = template.substitute(head=yaml.safe_dump(head, sort_keys=False, allow_unicode=True).rstrip())
    copies = [*tables, *(Path(path) for table in tables for path in sidecars(str(table)))]
    return {_RECIPE: recipe.encode(), **{f"basins/{path.name}": path.read_bytes() for path in copies}}


def _invent(folder: Path) -> None:
    from reconstruct.example.climate import write_climate
    from reconstruct.example.files import write_inputs
    from reconstruct.example.region import EXAMPLE

    log.info("Inventing a mountain region and 119 years of its weather.")
    with tempfile.TemporaryDirectory(prefix=".inputs-", dir=folder.parent) as draft:
        write_inputs(EXAMPLE, Path(draft, "inputs"))
        write_climate(EXAMPLE, Path(draft, "inputs"))
        folder.rmdir()
        Path(draft, "inputs").rename(folder)
