"""Published mass balances of the glaciers of mountain regions.

The figures are means of the yearly specific balances in the supplementary tables of Zemp et al. (2019),
"Global glacier mass changes and their contributions to sea-level rise from 1961 to 2016", Nature 568,
382-386. Each error joins their geodetic and interpolation errors.

Their Central Asia is mostly Tibet, the Kunlun and the Pamir, where ice changed little. So the Tien Shan has
the mean of Farinotti et al. (2015), Nature Geoscience 8, 716-722: 5.4 +- 2.8 Gt a year in 1961-2012, from ice
whose loss of 2,960 km2 was 18% of it, and which so had 15,000 km2 on average.

Outside the thirteen regions, as in the high Arctic, the median of the regions serves, with an error of 800
mm a year.
"""

from typing import NamedTuple

#: The last years of the three published periods, and of the time before them.
PERIOD_ENDS = (1960, 1980, 2000, 2016)

ZEMP, FARINOTTI = "Zemp et al. 2019", "Farinotti et al. 2015"


class Region(NamedTuple):
    """A box in degrees, and its balances of 1961-1980, 1981-2000 and 2001-2016 in mm a year."""

    name: str
    west: float
    east: float
    south: float
    north: float
    balances_mm: tuple[float, float, float]
    error_mm: float
    source: str = ZEMP


#: The first box that holds a basin counts. They roughly follow the Randolph Glacier Inventory's regions.
REGIONS = (
    Region("the Tien Shan", 69, 96, 40.5, 46, (-360, -360, -360), 190, FARINOTTI),
    Region("Alaska", -180, -129, 52, 72, (-280, -670, -880), 230),
    Region("Western Canada and the USA", -129, -104, 35, 66, (-190, -560, -830), 370),
    Region("Iceland", -26, -12, 62, 67, (-310, -150, -620), 360),
    Region("Scandinavia", 4, 32, 58, 72, (-170, 90, -740), 240),
    Region("North Asia", 58, 180, 46, 72, (-30, -130, -320), 290),
    Region("Central Europe", -6, 26, 40, 50, (180, -420, -860), 80),
    Region("the Caucasus and Middle East", 32, 54, 30, 45, (-250, -220, -630), 540),
    Region("South Asia West", 66, 79, 30, 37, (220, 10, -90), 150),
    Region("South Asia East", 79, 104, 26, 31, (10, -130, -320), 60),
    Region("Central Asia", 66, 105, 31, 46, (140, -40, -180), 100),
    Region("the low latitudes", -180, 180, -25, 21, (-150, -520, -970), 800),
    Region("the Southern Andes", -77, -62, -57, -25, (-610, -660, -1010), 860),
    Region("New Zealand", 165, 179, -48, -37, (-470, -350, -550), 1070),
)

#: The medians of `REGIONS`, with an error that leaves most to the forcing.
ELSEWHERE = Region("mountain regions at large", -180, 180, -90, 90, (-180, -290, -620), 800)


def region_at(lat: float, lon: float) -> Region:
    """Find a basin's region.

    >>> region_at(46.6, 8.4).name, region_at(42.5, 74.5).name, region_at(61.0, 215.0).name
    ('Central Europe', 'the Tien Shan', 'Alaska')
    """
    lon = (lon + 180) % 360 - 180
    holding = (box for box in REGIONS if box.west <= lon <= box.east and box.south <= lat <= box.north)
    return next(holding, ELSEWHERE)
