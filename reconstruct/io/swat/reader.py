"""Read a SWAT2012 TxtInOut folder, and refuse by name whatever the engine does not model."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from reconstruct.core.errors import InputError
from reconstruct.core.wording import listed
from reconstruct.io.swat import project as swat
from reconstruct.io.swat.flows import calendar_means, measured_outflow, point_source
from reconstruct.io.swat.layout import NOT_MODELLED, PLANT_WORDS, ROWS
from reconstruct.io.swat.network import Network, read_network
from reconstruct.io.swat.project import Project
from reconstruct.io.swat.text import Folder, InputFile
from reconstruct.io.swat.weather import read_statistics, read_weather, simulated_days

_FILE_NAME = re.compile(r"\S+?\.(hru|mgt|sol|chm|gw|ops|sep|sdr|rte|swq)", re.IGNORECASE)

_REFUSED_OPERATIONS = {2: "irrigation", 9: "grazing", 10: "irrigation", 13: "impoundments", 16: "burning"}
#: Fertiliser, pesticide and street sweeping move no water.
_IGNORED_OPERATIONS = {*swat.FERTILISE, 4, 12, 15}
_OPERATIONS = {swat.PLANT, swat.HARVEST_AND_KILL, swat.TILL, swat.HARVEST, swat.KILL, swat.END_OF_YEAR}


def read_project(folder: Path | str, *, weather: bool = True) -> Project:
    """Read a SWAT2012 project.

    Parameters
    ----------
    folder : path
        The TxtInOut folder.
    weather : bool
        Whether to read its gauge files too.

    Returns
    -------
    Project

    Raises
    ------
    InputError
        If a file is faulty, or the project uses processes that are not modelled. All of those are named.
    """
    return _ProjectReader(Folder(folder)).project(weather)


def plant_lines(text: InputFile) -> list[list[int]]:
    """Return the numbers of each plant's five lines in plant.dat."""
    filled = [n for n, line in enumerate(text.lines, 1) if line.strip()]
    if len(filled) % 5:
        raise InputError(f"{text.path}: each plant needs five lines, as in SWAT2012's own plant.dat")
    return [filled[first : first + 5] for first in range(0, len(filled), 5)]


class _ProjectReader:
    """A reader of one TxtInOut folder, with what it has gathered so far."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.values: dict[str, list] = defaultdict(list)
        self.files: dict[str, list[str]] = defaultdict(list)
        self.labels: dict[str, list[str]] = defaultdict(list)
        self.climate: dict[str, list] = defaultdict(list)
        self.refused: dict[str, list[str]] = defaultdict(list)
        self.plant_names: list[str] = []
        self.subbasin: list[int] = []
        self.operations: list[tuple[float, ...]] = []

    def project(self, weather: bool) -> Project:
        cio = self.folder.open("file.cio")
        self.take(cio, "cio")
        self.take(self.folder.open(cio.field(47)), "bsn")
        self.plants(self.folder.open(cio.field(49)))
        network = read_network(self.folder.open(cio.field(7)))
        self.read_rivers(network)
        self.paving(cio)
        self.refuse_the_rest()
        values = {name: np.array(rows) for name, rows in self.values.items()}
        for name in ROWS["sol"]:
            values[f"{name}.sol"][np.array(self.values["SOL_Z.sol"]) <= 0] = np.nan
        project = Project(
            values,
            np.array(self.subbasin),
            dict(self.labels),
            np.array(self.operations, float).reshape(-1, len(swat.OPERATION)),
            network.reaches,
            {name: np.array(rows) for name, rows in self.climate.items()},
            int(values["IYR.cio"][0]),
            read_weather(self.folder, cio, values) if weather else None,
            dict(self.files),
        )
        self.check(project)
        return self.with_flows(project, network, cio)

    def take(self, text: InputFile, extension: str) -> None:
        self.files[extension].append(text.path.name)
        for name, value in text.values(extension).items():
            self.values[name].append(value)
            if name in NOT_MODELLED and value > 0:
                self.refused[NOT_MODELLED[name]].append(f"{name.partition('.')[0]} in {text.path.name}")

    def plants(self, text: InputFile) -> None:
        self.files["plant.dat"].append(text.path.name)
        for lines in plant_lines(text):
            self.plant_names.append("".join(text.line(lines[0]).split()[1:-1]))
            for name, (line, word) in PLANT_WORDS.items():
                words = text.line(lines[line]).split()
                value = text.number(lines[line], words[word], name) if word < len(words) else 0.0
                self.values[f"{name}.plant.dat"].append(value)

    def plant_index(self, text: InputFile, line: int, number: float) -> int:
        if number not in self.values["ICNUM.plant.dat"]:
            raise text.fault(line, f"plant {number:g} is not in {self.files['plant.dat'][0]}; add it there")
        return self.values["ICNUM.plant.dat"].index(number)

    def read_rivers(self, network: Network) -> None:
        """Read each subbasin, channel and reservoir."""
        for what, place in network.refused:
            self.refused[what].append(place)
        for index, (subbasin, channel) in enumerate(zip(network.subbasins, network.channels, strict=True)):
            self.read_subbasin(index, self.folder.open(subbasin))
            self.take(self.folder.open(channel), "rte")
        for name in network.reservoirs:
            self.take(self.folder.open(name), "res")
            if (rule := self.values["IRESCO.res"][-1]) not in range(4):
                self.refused["a reservoir's outflow rule other than 0 to 3"].append(
                    f"IRESCO {rule:g} in {name}"
                )

    def with_flows(self, project: Project, network: Network, cio: InputFile) -> Project:
        """Add the records of point sources and reservoirs. Only a project with weather keeps their dates."""
        if not network.point_sources and not network.reservoirs:
            return project
        days, folder = simulated_days(cio), self.folder
        inflows = [point_source(folder.open(name), command, days) for command, name in network.point_sources]
        flowing = [source for source, inflow in enumerate(inflows) if inflow.any()]
        reaches = [
            replace(reach, point_sources=[flowing.index(s) for s in reach.point_sources if s in flowing])
            for reach in project.reaches
        ]
        means = np.reshape([calendar_means(inflows[source], days) for source in flowing], (-1, 12))
        if weather := project.weather:
            outflows = [measured_outflow(folder, folder.open(name), days) for name in network.reservoirs]
            weather = replace(weather, inflows=np.array(inflows)[flowing], outflows=np.array(outflows))
        return replace(project, reaches=reaches, weather=weather, point_sources=means)

    def read_subbasin(self, index: int, sub: InputFile) -> None:
        self.take(sub, "sub")
        generator = self.folder.open(sub.field(12))
        for name, months in read_statistics(generator).items():
            self.climate[name].append(months)
        if self.values["LATITUDE.sub"][-1] <= 0:  # SWAT takes a southern latitude for a missing one.
            self.values["LATITUDE.sub"][-1] = generator.number(2, generator.line(2)[12:19], "LATITUDE")
        if ".sno" in sub.line(14).lower():
            self.refused["snow parameters by band"].append(sub.path.name)
        self.take(self.folder.open(sub.field(31)), "pnd")
        use = self.folder.open(sub.field(33))
        if any(use.number(n, w, "water use") for n, row in enumerate(use.lines[3:], 4) for w in row.split()):
            self.refused["consumptive water use"].append(use.path.name)
        for n in range(62, 62 + int(self.values["HRUTOT.sub"][-1])):
            names = {match[1].lower(): match[0] for match in _FILE_NAME.finditer(sub.line(n))}
            if not {"hru", "mgt", "sol", "gw"} <= names.keys():
                raise sub.fault(n, "an HRU needs its .hru, .mgt, .sol and .gw files; check HRUTOT")
            self.read_hru(names)
            self.subbasin.append(index)

    def read_hru(self, names: dict[str, str]) -> None:
        texts = {kind: self.folder.open(names[kind]) for kind in ("hru", "mgt", "sol", "gw")}
        for extension, text in texts.items():
            self.take(text, extension)
        if names.get("sep", "") in self.folder:
            self.take(self.folder.open(names["sep"]), "sep")
        if names.get("ops", "") in self.folder and len(self.folder.open(names["ops"]).lines) > 1:
            self.refused["scheduled conservation practices"].append(names["ops"])
        if self.values["R2ADJ.hru"][-1] not in (0, 1):
            self.refused["an adjusted retention parameter"].append(f"R2ADJ in {names['hru']}")
        for label, word in {"land_use": "Luse", "slope": "Slope"}.items():
            match = re.search(rf"{word}:?\s*(\S+)", texts["hru"].line(1))
            self.labels[label].append(match[1] if match else "")
        for label, line in {"group": 3, "texture": 7}.items():
            self.labels[label].append(texts["sol"].line(line).partition(":")[2].strip())
        standing = self.values["PLANT_ID.mgt"][-1] if self.values["IGRO.mgt"][-1] else None
        plants = [] if standing is None else [self.plant_index(texts["mgt"], 5, standing)]
        before = len(self.operations)
        self.schedule(texts["mgt"])
        plants += [int(plant) for _, code, _, _, plant, *_ in self.operations[before:] if code == swat.PLANT]
        if plants and not self.labels["land_use"][-1]:
            self.labels["land_use"][-1] = self.plant_names[plants[0]]

    def schedule(self, mgt: InputFile) -> None:
        fields = {"MONTH": (0, 3), "DAY": (3, 6), "HUSC": (6, 15), "MGT_OP": (15, 18), "PLANT_ID": (18, 23)}
        fields |= {"MGT4": (30, 43), "MGT5": (43, 50), "MGT6": (50, 62), "MGT9": (74, 80)}
        for n, line in enumerate(mgt.lines[30:], 31):
            if not line.strip():
                continue
            month, day, heat, code, plant, fourth, lai, biomass, last = (
                mgt.number(n, line[start:end], name) for name, (start, end) in fields.items()
            )
            code = int(code) or swat.END_OF_YEAR
            if code in _REFUSED_OPERATIONS:
                self.refused[_REFUSED_OPERATIONS[code]].append(f"{mgt.path.name}, line {n}")
                continue
            if code not in _OPERATIONS | _IGNORED_OPERATIONS:
                raise mgt.fault(n, f"{code} is no SWAT2012 operation; the code belongs in columns 17-18")
            if month and not (1 <= month <= 12 and 1 <= day <= swat.LEAP_MONTH_DAYS[int(month) - 1]):
                raise mgt.fault(n, f"month {month:g} and day {day:g} are no date")
            day = swat.LEAP_MONTH_DAYS[: int(month) - 1].sum() + day if month else 0
            if code == swat.PLANT:
                details = (self.plant_index(mgt, n, plant), fourth, lai, biomass, last)
            else:
                details = (0, 0, 0, 0, fourth if code in (swat.HARVEST_AND_KILL, swat.TILL) else 0)
            self.operations.append((len(self.subbasin), code, day, heat, *details))

    def paving(self, cio: InputFile) -> None:
        """Look up the impervious shares of urban HRUs."""
        kinds = np.where(np.array(self.values["IURBAN.mgt"]) > 0, self.values["URBLU.mgt"], 0)
        table = {0.0: [0.0, 0.0, 0.0]}
        if any(kinds):
            text = self.folder.open(cio.field(53))
            rows = [(n, line.split()) for n, line in enumerate(text.lines, 1) if line.strip()]
            for (n, first), (_, second) in zip(rows[::2], rows[1::2], strict=False):
                number, *shares = (text.number(n, w, "a value") for w in [first[0], *first[-2:], second[-1]])
                table[number] = shares
        for kind, file in zip(kinds, self.files["mgt"], strict=True):
            if kind not in table:
                raise InputError(f"{self.folder.path / file}: URBLU {kind:g} is not in urban.dat; add it")
            for name, value in zip(("FIMP", "FCIMP", "URBCN2"), table[kind], strict=True):
                self.values[f"{name}.mgt"].append(value)

    def refuse_the_rest(self) -> None:
        if (method := self.values["IPET.bsn"][0]) not in (swat.PENMAN_MONTEITH, swat.HARGREAVES):
            what = "PET read from a file" if method else "Priestley-Taylor PET"
            self.refused[what].append(f"IPET in {self.files['bsn'][0]}")
        if "lup.dat" in self.folder and any(self.folder.open("lup.dat").lines):
            self.refused["land-use updates"].append("lup.dat")
        if self.refused:
            uses = [f"{what} ({listed(places, 1)})" for what, places in self.refused.items()]
            raise InputError(
                f"{self.folder.path} uses what is not modelled here: {'; '.join(uses)}. "
                "Turn these off in a copy of the project, or run it with SWAT itself"
            )

    def check(self, project: Project) -> None:
        values = project.values
        shares = np.bincount(project.subbasin, values["HRU_FR.hru"], len(self.files["sub"]))
        bands = values["ELEVB_FR.sub"].sum(axis=1)
        depths = values["SOL_Z.sol"]

        def refuse(extension: str, wrong: np.ndarray, rule: str) -> None:
            if wrong.any():
                raise InputError(f"{self.folder.path / self.files[extension][wrong.argmax()]}: {rule}")

        refuse("sub", values["SUB_KM.sub"] <= 0, "SUB_KM must be above 0")
        refuse("sub", abs(values["LATITUDE.sub"]) >= 90, "LATITUDE must be in degrees")
        refuse("sub", abs(shares - 1) > 0.05, "the HRU_FR of its HRUs must sum to 1")
        refuse("sub", (bands > 0) & (abs(bands - 1) > 0.05), "ELEVB_FR must sum to 1")
        refuse("sol", np.isnan(depths[:, 0]) | (np.diff(depths) <= 0).any(1), "layer depths must increase")
        refuse(
            "rte", np.minimum(values["CH_W2.rte"], values["CH_D.rte"]) <= 0, "CH_W2 and CH_D must be above 0"
        )
        drainage = project.drainage()
        above = [drainage[index] for index in sorted(drainage)[len(self.files["sub"]) :]]
        misplaced = [
            sub - 1 not in subs for sub, subs in zip(values.get("RES_SUB.res", ()), above, strict=True)
        ]
        refuse("res", np.array(misplaced), "RES_SUB must be a subbasin that drains into the reservoir")
