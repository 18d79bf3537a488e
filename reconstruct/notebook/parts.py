"""What a summary is made of."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from reconstruct.commands.main_tables import Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Picture:
    """A figure, or a PNG file. The `caption` is for readers who cannot see it."""

    caption: str
    image: "Figure | Path"


#: A sentence, some facts by their names, a table or a picture.
Part = str | Mapping[str, object] | Table | Picture
#: The first part is a title of one line, which reads no file, since it is also the ``repr``.
Summary = Iterator[Part]
