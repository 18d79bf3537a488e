"""Follow the hydrographs of fig.fig, to find what enters each reach and reservoir."""

from dataclasses import dataclass, replace

from reconstruct.core.errors import InputError
from reconstruct.io.swat.flows import POINT_SOURCES
from reconstruct.io.swat.layout import Columns
from reconstruct.io.swat.project import Reach
from reconstruct.io.swat.text import InputFile

_IGNORED = {"save", "saveconc", "structure", "autocal"}
_REFUSED = {"transfer": "water transfers", "rechour": "hourly point sources"}
#: The line after one of these names its files, and may begin with a remark.
_WITH_FILES = {"subbasin", "route", "routres", "rechour", "save", "saveconc", *POINT_SOURCES}


@dataclass(frozen=True)
class Network:
    """What fig.fig says.

    Attributes
    ----------
    reaches
        In the order in which they are routed.
    subbasins, channels, reservoirs
        Their files, in the order of their numbers.
    point_sources
        Each one's command and file.
    refused
        What is not modelled, and where.
    """

    reaches: list[Reach]
    subbasins: list[str]
    channels: list[str]
    reservoirs: list[str]
    point_sources: list[tuple[str, str]]
    refused: list[tuple[str, str]]


def _commands(fig: InputFile) -> list[tuple[int, str]]:
    """Return each command's line and name."""
    commands, files_on = [], 0
    for n, line in enumerate(fig.lines, 1):
        if n == files_on or not line[:10].strip() or line.startswith("*"):
            continue
        if (command := line.split()[0].lower()) == "finish":
            break
        files_on = n + 1 if command in _WITH_FILES else 0
        if command not in _IGNORED:
            commands.append((n, command))
    return commands


def read_network(fig: InputFile) -> Network:
    commands = _commands(fig)
    count = sum(command == "subbasin" for _, command in commands)
    subbasins, routed, reaches, refused = {}, {}, [], []
    point_sources: list[tuple[str, str]] = []
    # A hydrograph is held as a reach that it would enter.
    flows: dict[int, Reach] = {}
    for n, command in commands:
        _, out, first, second = fig.row(Columns((n,), 4, 6, indent=10), command).astype(int).tolist()
        inputs = {"route": [second], "routres": [second], "add": [first, second]}.get(command, [])
        if not set(inputs) <= flows.keys():
            raise fig.fault(n, f"{command} uses a hydrograph that no earlier line makes")
        place = f"{fig.path.name}, line {n}"
        if command == "subbasin":
            subbasins[first - 1], flows[out] = fig.line(n + 1).strip(), Reach(out, [first - 1], [])
        elif command in ("route", "routres"):
            if first < 1 or (command == "route" and first > count):
                raise fig.fault(n, f"{command} cannot have the number {first}; number them from 1")
            index = first - 1 + count * (command == "routres")
            reaches.append(replace(flows[second], index=index))
            routed[index], flows[out] = fig.line(n + 1)[10:23].strip(), Reach(out, [], [index])
            if command == "route" and fig.number(n, fig.line(n)[40:46], "FLOW_OVN"):
                refused.append(("overland routing between subbasins", place))
        elif command == "add":
            left, right = flows[first], flows[second]
            joined = left.subbasins + right.subbasins, left.upstream + right.upstream
            flows[out] = Reach(out, *joined, left.point_sources + right.point_sources)
        elif command in POINT_SOURCES:
            flows[out] = Reach(out, [], [], [len(point_sources)])
            point_sources.append((command, fig.line(n + 1)[10:23].strip()))
        else:
            flows[out] = Reach(out, [], [])
            refused.append((_REFUSED.get(command, command), place))
    every = list(range(max(len(reaches), count)))
    if not count or sorted(subbasins) != every[:count] or sorted(reach.index for reach in reaches) != every:
        raise InputError(
            f"{fig.path}: subbasins and reservoirs must be numbered from 1, and each reach routed once"
        )
    for entering in ([s for r in reaches for s in r.subbasins], [u for r in reaches for u in r.upstream]):
        if len(set(entering)) < len(entering):
            raise InputError(f"{fig.path}: a hydrograph is added or routed twice; use each once")
    files, subbasin_files = [routed[index] for index in every], [subbasins[index] for index in every[:count]]
    return Network(reaches, subbasin_files, files[:count], files[count:], point_sources, refused)
