"""Making a workspace."""

import logging
import tempfile
from importlib.resources import files
from pathlib import Path

import yaml

from reconstruct.bias_correction.chain import CHAINS
from reconstruct.core.errors import InputError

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
        from reconstruct.example.region import EXAMPLE

        texts["basins/basins.geojson"] = outlines(EXAMPLE)
    return texts


def init(folder: str | Path = ".", *, example: bool = False) -> Path:
    """Make a workspace, or add what one lacks. No file is overwritten.

    Parameters
    ----------
    folder : path
        Where to make it.
    example : bool
        Fill it with an invented mountain region, 1901-2019, instead of leaving a recipe to fill in.

    Returns
    -------
    pathlib.Path
        The recipe's file.

    Raises
    ------
    InputError
        If the folder has another recipe, or other inputs where the example's would go.
    """
    root, texts = Path(folder).expanduser(), workspace_files(example)
    generated = (root / "inputs" / "README.txt").is_file() and (root / "inputs" / "dem.tif").is_file()
    if not (example and generated):
        editable = [
            name for name in (_RECIPE, "basins/basins.geojson") if name in texts and (root / name).exists()
        ]
        taken = [name for name in editable if (root / name).read_text("utf-8", "replace") != texts[name]]
        taken += ["inputs"] if example and any((root / "inputs").glob("*")) else []
        if taken:
            raise InputError(f"{root / taken[0]} exists and is never overwritten; choose another folder")
    for inner in ("basins", "bias_correction", "catalogs", "inputs", "outputs"):
        (root / inner).mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        if not (root / name).exists():
            (root / name).write_text(text, "utf-8")
    if example and not generated:
        _invent(root / "inputs")
    return root / _RECIPE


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
