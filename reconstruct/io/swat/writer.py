"""Write a calibrated copy of a project, in which nothing but the changed numbers differs."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from reconstruct.core.atomic import replacing
from reconstruct.core.errors import InputError
from reconstruct.io.swat.changes import Amounts, changed
from reconstruct.io.swat.layout import LINES, PLANT_WORDS, ROWS, SWITCHES, WHOLE
from reconstruct.io.swat.reader import plant_lines, read_project
from reconstruct.io.swat.text import Folder, InputFile


def refuse_taken(target: Path, project: Path) -> None:
    if target.exists() or project.resolve() in target.resolve().parents:
        raise InputError(f"{target} exists or lies inside the project; name a new folder")


@contextmanager
def new_folder(target: Path, project: Path) -> Iterator[Path]:
    """Give a folder to fill, which then appears as `target` whole or not at all."""
    refuse_taken(target, project)
    with replacing(target) as draft:
        draft.mkdir()
        yield draft
        refuse_taken(target, project)


def copy_swat(source: Path | str, target: Path | str, changes: Amounts) -> Path:
    """Copy a TxtInOut folder with changes in SWAT-CUP's notation applied, and without old output.

    The source is left as it is. The copy appears whole or not at all, and never replaces anything.

    Parameters
    ----------
    source, target : path
        The project, and a new folder for its copy.
    changes : mapping or Series
        Amounts by name, such as ``{"r__CN2.mgt": -0.1}``.

    Returns
    -------
    pathlib.Path
        The copy's folder.
    """
    folder, target = Folder(source), Path(target)
    project = read_project(folder.path, weather=False)
    edited: dict[str, InputFile] = {}
    for key, values in changed(project, changes).values.items():
        extension = key.partition(".")[2]
        for place in np.argwhere((values != project.values[key]) & np.isfinite(values)):
            name = project.files[extension][0 if extension == "plant.dat" else place[0]]
            if name not in edited:
                edited[name] = folder.open(name)
            _put(edited[name], key, int(place[-1]), values[tuple(place)])
    with new_folder(target, folder.path) as copy:
        for file in folder.path.iterdir():
            if file.name in edited:
                edited[file.name].save(copy / file.name)
            elif file.is_file() and file.stem.lower() != "output":
                shutil.copy(file, copy)
    return target


def _fixed_width(value: float, width: int) -> str:
    """Keep as many decimals as fit, and always the point, without which Fortran would scale the number."""
    whole = len(f"{value:.0f}")
    if whole + 1 > width:
        raise InputError(f"{value:g} does not fit SWAT's {width} columns; use a smaller change")
    return f"{value:#{width}.{min(max(width - whole - 2, 0), 8)}f}"


def _put(text: InputFile, key: str, position: int, value: float) -> None:
    """Replace one number. `position` is the layer, band, month or plant, where the value has one."""
    name, _, extension = key.partition(".")
    if extension == "plant.dat":
        line, word = PLANT_WORDS[name]
        n = plant_lines(text)[position][line]
        words = text.line(n).split()
        words += ["0.0"] * (word + 1 - len(words))
        words[word] = f"{value:.8g}"
        text.lines[n - 1] = "  " + "   ".join(words)
    elif name in ROWS.get(extension, {}):
        row = ROWS[extension][name]
        n, column = row.lines[position // row.per_line], position % row.per_line
        if row.width:
            start = row.indent + column * row.width
            old = text.line(n).ljust(start)
            text.lines[n - 1] = old[:start] + _fixed_width(value, row.width) + old[start + row.width :]
        else:
            words = text.words(n, row, name)
            words[column] = f"{value:#.7g}"
            text.lines[n - 1] = "".join(f" {word:>9}" for word in words)
    else:
        n = LINES[extension][name]
        # SWAT takes an early end of the file for zeros, so zeros may fill the lines up to this one.
        text.lines += [f"{0:16d}"] * (n - len(text.lines))
        number = f"{value:16.0f}" if key in SWITCHES or key in WHOLE else _fixed_width(value, 16)
        text.lines[n - 1] = number + re.sub(r"^\s*[^\s|]*", "", text.line(n))
