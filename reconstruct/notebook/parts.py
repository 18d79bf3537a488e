"""What a summary is made of."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Table:
    """A table, of which at `most` so many rows are shown."""

    caption: str
    rows: "pd.DataFrame"
    most: int = 14


@dataclass(frozen=True, eq=False)
class Picture:
    """A figure, or a PNG file. The `caption` is for readers who cannot see it."""

    caption: str
    image: "Figure | Path"


#: A sentence, some facts by their names, a table or a picture.
Part = str | Mapping[str, object] | Table | Picture
#: The first part is a title of one line, which reads no file, since it is also the ``repr``.
Summary = Iterator[Part]
