"""An invented mountain range with any number of basins, for the benchmarks of whole runs."""

import numpy as np

from reconstruct.core.seeds import generator
from reconstruct.example.region import KM_PER_DEG, YEARS, Region, Valley


def large_region(basins: int = 89, years: tuple[int, int] = YEARS) -> Region:
    """Invent a range the size of the Tianshan, with weather in decade files.

    With 89 basins, 33 are gauged monthly, records last 8 to 66 years with a median of 20, and basins
    have up to 14 bands of 500 m. Other numbers of basins keep those proportions and share the same land.
    """
    rng = generator(0, "large region")
    west, south, width, height = 68.5, 39.5, 22.0, 5.0
    rows = max(1, round((basins / 3.5) ** 0.5))
    columns = -(-basins // rows)
    room_km = min(height / rows, 0.72 * width / columns, 1.0) * KM_PER_DEG / 2
    lengths = np.interp(rng.permutation(np.linspace(0, 1, basins)), [0, 0.5, 0.8, 1], [8, 20, 36, 66]).round()
    reliefs = np.interp(rng.permutation(np.linspace(0, 1, basins)), [0, 0.9, 1], [1800, 4200, 6400])
    monthly = rng.permutation(basins) < round(basins * 33 / 89)
    valleys = []
    for index in range(basins):
        row, column = divmod(index, columns)
        length = min(int(lengths[index]), years[1] - years[0])
        last = int(rng.integers(max(years[0], 1950) + length, years[1] + 1))
        outlet_m = float(rng.uniform(550, 950 if reliefs[index] > 4200 else 1500))
        valleys.append(
            Valley(
                f"B{index + 1:03}",
                f"Invented River {index + 1}",
                f"System {column * 6 // columns + 1}",
                west + (column + 0.5) * width / columns,
                south + (row + 0.5) * height / rows,
                room_km * rng.uniform(0.35, 0.88),
                rng.uniform(0, 2 * np.pi),
                outlet_m,
                outlet_m + reliefs[index],
                (last - length + 1, last),
                bool(monthly[index]),
            )
        )
    return Region(
        (west - 0.5, south - 0.5, west + width + 0.5, south + height + 0.5), tuple(valleys), 10, years
    )
