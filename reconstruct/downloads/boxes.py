"""Boxes of whole grid cells around basins. Near basins share one, and far ones do not."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Box(NamedTuple):
    """A bounding box in degrees, in the order of ISIMIP's interface."""

    west: float
    east: float
    south: float
    north: float

    @classmethod
    def around(cls, bounds: Sequence[float], cell: float, *, edge: float = 0, margin: int = 0) -> "Box":
        """Widen (west, south, east, north) to whole cells, one of which has its `edge` there, and by more.

        >>> Box.around((74.3, 42.4, 74.7, 42.6), 0.5, margin=1)
        Box(west=73.5, east=75.5, south=41.5, north=43.5)
        """
        west, south = (edge + (math.floor((side - edge) / cell) - margin) * cell for side in bounds[:2])
        east, north = (edge + (math.ceil((side - edge) / cell) + margin) * cell for side in bounds[2:])
        return cls(west, east, max(south, -90.0 - edge), min(north, 90.0 + edge))

    @property
    def area(self) -> float:
        """In square degrees."""
        return (self.east - self.west) * (self.north - self.south)

    def joined(self, other: "Box") -> "Box":
        west, east, south, north = zip(self, other, strict=True)
        return Box(min(west), max(east), min(south), max(north))

    def covers(self, other: "Box") -> bool:
        return self.joined(other) == self

    def halves(self) -> list["Box"]:
        """Cut a box that crosses the 180th meridian in two.

        >>> Box(179, 181, 0, 1).halves()
        [Box(west=179, east=180.0, south=0, north=1), Box(west=-180.0, east=-179, south=0, north=1)]
        """
        sides = ((max(self.west + turn, -180.0), min(self.east + turn, 180.0)) for turn in (0, -360, 360))
        return [self._replace(west=west, east=east) for west, east in sides if west < east]


def gathered(boxes: Iterable[Box], waste: float, largest: float = math.inf) -> list[Box]:
    """Join boxes wherever that adds at most `waste` square degrees, and makes none larger than `largest`.

    >>> gathered([Box(0, 1, 0, 1), Box(50, 51, 0, 1), Box(2, 3, 0, 1)], waste=1)
    [Box(west=0, east=3, south=0, north=1), Box(west=50, east=51, south=0, north=1)]
    """
    waiting, apart = sorted(set(boxes), reverse=True), list[Box]()
    while waiting:
        box = waiting.pop()
        for other in apart:
            both = box.joined(other)
            if both in (box, other) or both.area <= min(box.area + other.area + waste, largest):
                apart.remove(other)
                waiting.append(both)
                break
        else:
            apart.append(box)
    return sorted(apart)
