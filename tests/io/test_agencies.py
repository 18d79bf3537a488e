"""Invented records in the layouts that agencies and data sets deliver. Each value spells its own date."""

# ruff: noqa: E501, SIM905
import io
import zipfile

import pandas as pd
import pytest

from reconstruct.core.errors import InputError
from reconstruct.core.units import convert

DAYS = pd.date_range("2001-10-01", "2002-02-28")
MONTHS = DAYS[DAYS.day == 1]


def value(day):
    return day.month + day.day / 100


def rows(line, days=DAYS, **more):
    """Write a line for each day `d`, with its value as `v` and, with a decimal comma, as `c`."""
    typed = {day: f"{value(day):.2f}" for day in days}
    return "".join(
        line.format(d=day, v=v, c=v.replace(".", ","), **{name: of(day) for name, of in more.items()}) + "\n"
        for day, v in typed.items()
    )


def days_of(month, cell, blank=None):
    cells = [cell.format(v=f"{value(day):.2f}") for day in DAYS[DAYS.month == month.month]]
    return "".join(cells + [blank or ""] * (31 - len(cells)))


def numbered(name, last, first=1):
    return "".join(name.format(n) for n in range(first, last + 1))


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in members.items():
            archive.writestr(f"download/{name}.csv", text)
    return content.getvalue()


PLAIN = rows("{d:%Y-%m-%d},{v}")
EHYD = (
    "Messstelle:  ;Beispielau\nHZB-Nummer:  ;201210\norogr.Einzugsgebiet [km²]: ;61,5\nPegelnullpunkt:\n"
    "  gültig seit:  ;Höhe [m ü.A.]:\n   01.10.1971  ;412,50\n   01.10.2001  ;411,50\nKoordinaten:\n"
    "  gültig seit:  ;Länge:  ;Breite:\n   01.10.1971  ;10 00 00  ;47 00 00\n"
    "Exportzeitreihe:  ;(7,Abfluss,I,Mit,T,1,,,)\nEinheit:  ;[m³/s]\n"
    "Exportzeitraum:  ;[01.10.2001 00:00,01.03.2002 00:00]\nWerteformat:  ;3 Nachkommast.\nWerte:\n"
)
EHYD_ROWS = rows("{d:%d.%m.%Y} 00:00:00;   {c}") + "01.03.2002 00:00:00;Lücke\n"
GKD = (
    'Quelle:;"Amt, erfunden"\nDatenbankabfrage:;"24.10.2020 00:01"\nMessstellen-Nr.:;9901\n'
    'Ostwert:;551542;Nordwert:;5265912;"UTM"\n\n"Tageswerte Abfluss [m³/s]"\n'
    "Datum;Mittelwert;Maximum;Minimum;Prüfstatus\n"
)
GKD_ROWS = rows("{d:%Y-%m-%d};{c};99,5;0,5;Geprueft")
SMHI = "Stationsnamn;StationsId;Stationens latitud\nPÅHITTAD;9901;68.19\n\nParameternamn;Enhet\n"
IMGW = {"wy": lambda day: day.year + (day.month > 10), "i": lambda day: (day.month + 1) % 12 + 1}
IMGW_ROW = '" {s}","NIGDZIE","Rzeczka (9)","{{wy}}","{{i:02}}","{{d:%d}}",72,{q},99.9,"{{d.month}}"'
IMGW_ROWS = rows(IMGW_ROW.format(s=9901, q="{v}"), **IMGW) + rows(
    IMGW_ROW.format(s=9902, q=99999.999), **IMGW
)
ZRXP = "#ZRXPVERSION2300|*|\n#SANR9901|*|SNAMEAu|*|CNAME{}|*|\n#CUNIT{}|*|RINVAL-5.0|*|\n"
MLIT = "日流量年表検索結果\n河川名,架空川\n観測所記号,9901\n#\n#月,1日データ,1日フラグ\n#\n"
MLIT_DAYS = numbered(",{}日,", 31) + "".join(
    f"\n{month.year}年" * (month.month in (1, 10)) + f"\n{month.month}月" + days_of(month, ",  {v}, ")
    for month in MONTHS
)
ANA = (
    "Serviço fictício\nNivelConsistencia: 1 = Bruto, 2 = Consistido\n\n"
    "EstacaoCodigo;NivelConsistencia;Data;Hora;Maxima;Media;DiaMaxima"
    + numbered(";Vazao{:02}", 31)
    + numbered(";Vazao{:02}Status", 31)
    + "\n"
)
ANA_ROWS = "".join(
    f"9901;{level};{month:%d/%m/%Y};;9,5;4,5;3{days_of(month, cell, ';')}{';1' * 31};\n".replace(".", ",")
    for level, cell, months in ((2, ";{v}", MONTHS[:3]), (1, ";7", MONTHS[:3]), (1, ";{v}", MONTHS[3:]))
    for month in months[::-1]
)
CANADA = "Daily Discharge (m3/s) (PARAM = 1) and Daily Water Level (m) (PARAM = 2)\n"
HUBEAU = "code_site;code_station;date_obs_elab;resultat_obs_elab;date_prod;code_statut;longitude;grandeur_hydro_elab\n"
NRFA = (
    "file,timestamp,2020-01-01T10:00:00\nstation,id,9901\nstation,descriptionSummary,Weir; water level logged.\n"
    "dataType,name,Gauged Daily Flow\ndataType,units,m3/s\ndata,first,2001-10-01\ndata,last,2002-02-28\n"
)
WISKI = (
    "#station_name;INVENTED\n#parametertype_name;Water Course Discharge\n#ts_unitname;cubic meter per second\n"
    "#ts_unitsymbol;cumec\n#station_no;9901\n#Timestamp;Value;Quality Code;Interpolation Type\n"
)


def days_down(heading, lead, flag=""):
    """Write a block for each year, with the days down and the months across."""
    lines = []
    for year in (2001, 2002):
        lines.append(heading.format(y=year))
        for number in range(1, 32):
            known = {
                day.month: f"{value(day):.2f}" for day in DAYS[(DAYS.year == year) & (DAYS.day == number)]
            }
            lines.append(
                lead.format(y=year, n=number) + "".join(f",{known.get(m, '')}{flag}" for m in range(1, 13))
            )
    return "\n".join(lines)


#: The file, and the units that it gives of itself.
FLOWS = {
    "eHYD": ((EHYD + EHYD_ROWS).encode("cp1252"), "m3/s"),
    "eHYD in fixed width": ((EHYD + EHYD_ROWS).replace(";", " ").replace(",", "."), "m3/s"),
    "eHYD without clock times": (EHYD + EHYD_ROWS.replace(" 00:00:00", ""), "m3/s"),
    "GKD": (GKD + GKD_ROWS, "m3/s"),
    "GKD with a title in its heading": (
        'Datum;Mittelwert;Maximum;Minimum;"Abfluss [m³/s]";Status\n' + GKD_ROWS,
        "m3/s",
    ),
    "Berlin": (
        'Datum;Tagesmittelwert;"Nummer: 9901";"Durchfluss in m³/s"\n' + rows("{d:%d.%m.%Y};{c}"),
        "m3/s",
    ),
    "ZRXP": (
        ZRXP.format("W", "cm")
        + rows("{d:%Y%m%d}1200 72")
        + ZRXP.format("Q", "l/s")
        + rows("{d:%Y%m%d}000000 {v} 200 5")
        + "20020301000000 -5 0 0",
        "l/s",
    ),
    "BAFU": (
        "Fluss: erfunden\n\nStationsname;Stationsnummer;Parameter;Zeitreihe;Parametereinheit;Gewässer;Zeitstempel;"
        "Zeitpunkt_des_Auftretens;Wert;Freigabestatus\n"
        + rows(
            "Au;9901;Abfluss;Tagesmittel;m³/s;Ach;{d:%Y-%m-%d} 00:00:00+00:00;;{v};Freigegeben, validiert"
        ),
        "m3/s",
    ),
    "SMHI": (
        SMHI
        + "Vattenföring (Dygn);m³/s\n\nDatum (svensk sommartid);Vattenföring (Dygn);Kvalitet;;\n"
        + rows("{d:%Y-%m-%d};{v};G;;;Tidsperiod (fr.o.m.) = 1974-04-21", DAYS[:1])
        + rows("{d:%Y-%m-%d};{v};G;", DAYS[1:]),
        "m3/s",
    ),
    "NVE": (
        "#Vannføring, døgn\nTidspunkt;Vannføring (m³/s);Korrigert;Kontrollert\n"
        + rows("{d:%Y-%m-%d} 11:00:00Z;{c};0;1"),
        "m3/s",
    ),
    "NVE's vardat": ("#### 2 ####\n#RTIM 20160217/0808\n#########\n" + rows("{d:%Y%m%d}/1200 {v}"), None),
    "NRFA": (NRFA + rows("{d:%Y-%m-%d},{v}", DAYS[:9]) + rows("{d:%Y-%m-%d},{v},E", DAYS[9:]), "m3/s"),
    "Environment Agency": (
        "measure,dateTime,date,value,completeness,quality,qcode\n"
        + rows(
            "http://example.org/ab-flow-m-86400-m3s-qualified,{d:%Y-%m-%d}T09:00:00,{d:%Y-%m-%d},{v},,Good,"
        ),
        "m3/s",
    ),
    "HydroPortail": (
        '"Date (TU)","Valeur (en l/s)",Statut,Qualification,Méthode,Continuité\n'
        + rows("{d:%Y-%m-%d}T00:00:00.000Z,{v},16,20,8,0"),
        "l/s",
    ),
    "Hub'Eau": (
        HUBEAU
        + rows("99;9901;{d:%Y-%m-%d};{v};2020-05-05T10:00:00Z;16;2.5;QmnJ")
        + rows("99;9901;{d:%Y-%m-%d};720;2020-05-05T10:00:00Z;16;2.5;HIXnJ"),
        "l/s",
    ),
    "USGS's API": (
        "x,y,monitoring_location_id,parameter_code,statistic_id,time,value,unit_of_measure,last_modified\n"
        + rows("-70.1,44.2,USGS-9901,00060,00003,{d:%Y-%m-%d},{v},ft^3/s,2025-03-10 22:01:01.5+00:00"),
        "ft3/s",
    ),
    "Canada": (
        CANADA
        + " ID,PARAM,Date,Value,SYM\n"
        + rows("9901,1,{d:%Y/%m/%d},{v},B")
        + rows("9901,2,{d:%Y/%m/%d},7,"),
        "m3/s",
    ),
    "Canada by year": (
        CANADA
        + days_down(
            " ID,PARAM,YEAR,DD"
            + "".join(f",{m:%b},SYM" for m in pd.date_range("2001", periods=12, freq="MS")),
            "9901,1,{y},{n}",
            ",",
        ),
        "m3/s",
    ),
    "Canada's web service": (
        " ID,Date,Parameter/Paramètre,Value/Valeur,Symbol/Symbole\n"
        + rows("9901,{d:%Y-%m-%d},water level/niveau,7,")
        + rows("9901,{d:%Y-%m-%d},discharge/débit,{v},"),
        "m3/s",
    ),
    "GeoMet": (
        "x,y,IDENTIFIER,STATION_NUMBER,DATE,LEVEL,DISCHARGE,DISCHARGE_SYMBOL_EN\n"
        + rows("-80.1,43.2,9901.{d:%Y-%m-%d},9901,{d:%Y-%m-%d},7,{v},"),
        "m3/s",
    ),
    "HYDAT": (
        "STATION_NUMBER,YEAR,MONTH,NO_DAYS,MONTHLY_MEAN"
        + numbered(",FLOW{0},FLOW_SYMBOL{0}", 31)
        + "\n"
        + "".join(f"9901,{m.year},{m.month},31,4.5{days_of(m, ',{v},B', ',,')}\n" for m in MONTHS),
        None,
    ),
    "WISKI": (WISKI + rows("{d:%Y-%m-%d}T00:00:00.000+10:00;{v};10;603"), "m3/s"),
    "Australia's reference stations": (
        '#,"Daily streamflow (ML/day)"\n#,"Extracted:",14/06/2020\nDate,Flow (ML),Bureau QCode\n'
        + rows("{d:%Y-%m-%d},{v},A"),
        "1000 m3",
    ),
    "IMGW": (IMGW_ROWS, "m3/s"),
    "IMGW with semicolons": (IMGW_ROWS.replace('"', "").replace(",", ";"), "m3/s"),
    "IMGW with each line in quotes": (
        "".join('"{}"\n'.format(line.replace('"', '""')) for line in IMGW_ROWS.splitlines()),
        "m3/s",
    ),
    "MLIT's days": ((MLIT + MLIT_DAYS).encode("cp932"), None),
    "MLIT's hours": (
        "時刻流量月表検索結果\n"
        + numbered(",{}時,", 24)
        + "\n"
        + rows(
            "{d:%Y/%m/%d},{v}, ,{lo}, " + ",{v}, " * 21 + ",{hi}, ",
            lo=lambda d: value(d) - 1,
            hi=lambda d: value(d) + 1,
        ),
        None,
    ),
    "ANA": ((ANA + ANA_ROWS).encode("cp1252"), "m3/s"),
    "DGA's yearbook": (
        "CAUDALES MEDIOS DIARIOS (m3/s)\n"
        + days_down(
            "AÑO:,{y}\nDIA,," + ",I,".join("ENE FEB MAR ABR MAY JUN JUL AGO SEP OCT NOV DIC".split()),
            "{n},",
            ",*",
        ),
        "m3/s",
    ),
    "CR2": ("agno, mes, dia, valor\n" + rows("{d.year}, {d.month}, {d.day}, {v}"), None),
    "CEDEX": (
        "indroea;fecha;altura;caudal\n" + rows("9900;{d:%d/%m/%Y};0.3;7") + rows("9901;{d:%d/%m/%Y};0.3;{v}"),
        "m3/s",
    ),
    "id, day, month and year": (
        rows("9900 {d.day} {d.month} {d.year} 7") + rows("9901 {d.day} {d.month} {d.year} {v}"),
        None,
    ),
    "an id that looks like a month": (rows("201210,{d.year},{d.month},{d.day},{v}"), None),
    "Tuscany": (
        '"Stazione";"Finta"\n"Quota [m]";6,00\n\n"gg/mm/aaaa";"Portata [mc/s]";"Tipo Dato"\n'
        + rows("{d:%d/%m/%Y};{c};V"),
        "m3/s",
    ),
    "ARSO": ("Datum;vodostaj (cm);pretok (m3/s);temp. vode (°C)\n" + rows("{d:%d.%m.%Y};90;{v}"), "m3/s"),
    "an unknown language": ("Dagsetning;Hæð (cm);Straumur (m3/s)\n" + rows("{d:%d.%m.%Y};90;{v}"), "m3/s"),
    "a clock time between spaces": ("date Q(l/s)\n" + rows("{d:%Y-%m-%d} 08:00 {v}"), "l/s"),
    "CAMELS-GB": (
        "date,precipitation,pet,temperature,discharge_spec,discharge_vol,peti\n"
        + rows("{d:%Y-%m-%d},1,1,1,7,{v},1"),
        "m3/s",
    ),
    "CAMELS-DE": (
        "date,discharge_vol_obs,discharge_spec_obs,water_level_obs\n" + rows("{d:%Y-%m-%d},{v},7,7"),
        "m3/s",
    ),
    "CAMELS-FR": (
        "# Station code : 9901\ntsd_date;tsd_q_l;tsd_q_mm;tsd_prec\n" + rows("{d:%Y%m%d};{v};7;7"),
        "l/s",
    ),
    "CAMELS-BR": (
        "year month day streamflow_m3s qual_control_by_ana qual_flag\n" + rows("{d:%Y %m %d} {v} 1 1"),
        "m3/s",
    ),
    "CAMELS-SE": (
        "Year,Month,Day,Qobs_m3s,Qobs_mm,Pobs_mm,Tobs_C\n" + rows("{d:%Y,%m,%d},{v},7,7,7"),
        "m3/s",
    ),
    "CAMELS-CL": ('"gauge_id"\t"9900"\t"9901"\n' + rows('"{d:%Y-%m-%d}"\t" "\t"{v}"'), None),
    "CAMELS-AUS": ("year,month,day,9900A,9901\n" + rows("{d:%Y,%m,%d},-99.99,{v}"), None),
    "LamaH": ("YYYY;MM;DD;qobs;ckhs;qceq;qcol\n" + rows("{d:%Y;%m;%d};{v};1;0;0"), "m3/s"),
    "three decimals between semicolons": ("Datum;Q\n" + rows("{d:%d.%m.%Y};{c}0"), None),
    "a history within one year": ("Datum history\n2000-01-01,412\n2000-06-01,411\ndate,Q\n" + PLAIN, None),
    "a history and an empty line": ("Station,Au\n1971-01-01,412\n1989-06-01,411\n\n" + PLAIN, None),
    "empty lines between all rows": (rows("{d:%m/%d/%Y},{v}\n"), None),
    "a title over numbered flags": (
        "Date,Mean,Max,Discharge (l/s),Status\n" + rows("{d:%Y-%m-%d},{v},99,1"),
        "l/s",
    ),
    "a title before the heading": ("Station 7,Date,Flow\n" + PLAIN, None),
    "R's row numbers": ("date flow\n" + rows("{d:%j} {d:%Y-%m-%d} {v}"), None),
    "the day of the year": ("Year,Day,Q\n" + rows("{d:%Y,%j},{v}"), None),
    "hours H1 to H24": ("date" + numbered(",H{}", 24) + "\n" + rows("{d:%Y-%m-%d}" + ",{v}" * 24), None),
    "clock times across": (
        "date,06:00,12:00,18:00,00:00\n" + rows("{d:%Y-%m-%d},0,{v},{v},{w}", w=lambda d: 2 * value(d)),
        None,
    ),
    "a status before each day": (
        "year,month"
        + numbered(",Status{0},X{0}", 31)
        + "".join(f"\n{m:%Y,%m}{days_of(m, ',1,{v}')}" for m in MONTHS),
        None,
    ),
    "years across": (
        "month,day,1999,2000,2001,2002\n"
        + rows("{d:%m,%d},,,,{v}", DAYS[DAYS.year == 2002])
        + rows("{d:%m,%d},,,{v},", DAYS[DAYS.year == 2001]),
        None,
    ),
    "dates across": (
        ("id,name" + rows(",{d:%Y-%m-%d}") + "|9900,Ach" + ",7" * len(DAYS) + "|9901,Au" + rows(",{v}"))
        .replace("\n", "")
        .replace("|", "\n"),
        None,
    ),
}
#: The file, its quantity and its units.
WEATHER = {
    "DWD": (
        "STATIONS_ID;MESS_DATUM;QN_4; RSK; TMK;eor\n" + rows("  44;{d:%Y%m%d}; 3; 7; {v};eor"),
        "tas",
        "degC",
    ),
    "SMHI": (
        SMHI + "Nederbördsmängd;millimeter\n\nTidsperiod (fr.o.m);Tidsperiod (t.o.m);Höjd\n"
        "1961-01-01 00:00:00;2020-01-01 00:00:00;44.0\n\n"
        "Från Datum Tid (UTC);Till Datum Tid (UTC);Representativt dygn;Nederbördsmängd;Kvalitet\n"
        + rows(
            "{d:%Y-%m-%d} 06:00:01;{e:%Y-%m-%d} 06:00:00;{d:%Y-%m-%d};{v};G",
            e=lambda d: d + pd.Timedelta("1D"),
        ),
        "pr",
        "mm",
    ),
    "Australia": (
        "Product code,Bureau of Meteorology station number,Year,Month,Day,Rainfall amount (millimetres),"
        "Period over which rainfall was measured (days),Quality\n" + rows("IDC9,086001,{d:%Y,%m,%d},{v},1,Y"),
        "pr",
        "mm",
    ),
    "Canada": (
        "Longitude (x),Latitude (y),Climate ID,Date/Time,Year,Month,Day,Max Temp (°C),Max Temp Flag,Mean Temp (°C)\n"
        + rows("-80.1,43.2,77,{d:%Y-%m-%d,%Y,%m,%d},{v},,7"),
        "tasmax",
        "degC",
    ),
    "NASA POWER": (
        "-BEGIN HEADER-\nDates (month/day/year): 10/01/2001 through 02/28/2002\nT2M  Temperature at 2 Meters (C)\n"
        "PRECTOTCORR  Precipitation Corrected (mm/day)\n-END HEADER-\nYEAR,DOY,T2M,PRECTOTCORR\n"
        + rows("{d.year},{d:%j},7,{v}"),
        "pr",
        "mm/day",
    ),
    "LamaH": (
        "YYYY;MM;DD;DOY;2m_temp_max;2m_temp_mean;2m_temp_min;prec\n" + rows("{d:%Y;%m;%d;%j};9;{v};0;7"),
        "tas",
        "degC",
    ),
}


def assert_in_place(series, units=None):
    flow = series.to_series()
    assert flow.index.tolist() == DAYS.tolist()
    assert flow.tolist() == pytest.approx([value(day) for day in DAYS])
    assert series.units is None if units is None else convert(1, series.units, units) == pytest.approx(1)


@pytest.mark.parametrize("layout", FLOWS)
def test_a_gauge_file_needs_only_its_name(read_text, layout):
    assert_in_place(read_text(FLOWS[layout][0], "9901"), FLOWS[layout][1])


@pytest.mark.parametrize("layout", WEATHER)
def test_a_weather_file_needs_only_its_name(read_text, layout):
    text, quantity, units = WEATHER[layout]
    assert_in_place(read_text(text, "9901", quantity=quantity), units)


def test_an_archive_is_read_like_a_workbook(read_text):
    first, second = (rows("{d:%Y-%m-%d};{c};9;0;Geprueft", DAYS[DAYS.year == year]) for year in (2001, 2002))
    for archive in (
        zipped(bis_2001=GKD + first, ab_2002=GKD + second, lies_mich="Erfunden.\nAlles."),
        zipped(cotas=(ANA + ANA_ROWS).replace("Vazao", "Cota"), vazoes=ANA + ANA_ROWS),
    ):
        assert_in_place(read_text(archive, "9901", name="flow.csv.zip"), "m3/s")
    two = zipped(upper=GKD + first, lower=GKD + GKD_ROWS)
    with pytest.raises(InputError, match="set `sheet`"):
        read_text(two, name="flow.csv.zip")
    assert_in_place(read_text(two, name="flow.csv.zip", sheet="lower"), "m3/s")


STAGE = {
    "eHYD": (EHYD + EHYD_ROWS).replace("Abfluss", "Wasserstand").replace("m³/s", "cm"),
    "GKD": (GKD + GKD_ROWS).replace("Abfluss [m³/s]", "Wasserstand [cm]"),
    "ZRXP": ZRXP.format("W", "cm") + rows("{d:%Y%m%d}1200 72"),
    "MLIT": (MLIT + MLIT_DAYS).replace("流量", "水位"),
    "ANA": (ANA + ANA_ROWS).replace("Vazao", "Cota"),
    "WISKI": WISKI.replace("Course Discharge", "Level")
    .replace("cubic meter per second", "m")
    .replace("cumec", "m")
    + rows("{d:%Y-%m-%d};{v};10;603"),
    "Hub'Eau": HUBEAU + rows("99;9901;{d:%Y-%m-%d};720;2020-05-05T10:00:00Z;16;2.5;HIXnJ"),
    "Environment Agency": FLOWS["Environment Agency"][0].replace("flow-m", "level-max"),
    "Canada": FLOWS["Canada"][0].replace("9901,1,", "9901,2,"),
}


@pytest.mark.parametrize("layout", STAGE)
def test_stage_is_never_read_as_flow(read_text, layout):
    with pytest.raises(InputError, match=r"discharge|no row has PARAM"):
        read_text(STAGE[layout], "9901", units="m3/s")


#: A file that leaves something open, the key that the message suggests, and its value.
ONE_MORE_KEY = [
    (rows("Au,Ach,{d:%d,%m,%Y},72,{v}"), "columns", ["name", "river", "day", "month", "year", "stage", "Q"]),
    (rows("{d:%Y %j} {v}"), "columns", ["year", "doy", "Q"]),
    (rows("{d:%Y-%m-%d},72,{v}"), "variable", "column 3"),
    ("date,Q,Q\n" + rows("{d:%Y-%m-%d},72,{v}"), "variable", "column 3"),
    ("Wasserstand und so\n" + rows("{d:%Y-%m-%d},{v}"), "variable", "column 2"),
    ("date,Q\n" + rows("{d:%Y-%m-%d},{v}") + "2002-03-01,Bilið", "missing", ["Bilið", 999]),
    (rows("{d:%Y-%m-%d}" + ",{v}" * 24), "columns", ["date", "hours"]),
    ("".join(f"{m:%Y %m}{days_of(m, ' {v}')}\n" for m in MONTHS), "columns", ["year", "month", "days"]),
    (
        "date,flow,param_code\n" + rows("{d:%Y-%m-%d},{v},10") + "2002-03-01,7,20",
        "where",
        {"param_code": "10"},
    ),
    (rows("{d:%y%m%d} {v}"), "date_format", "%y%m%d"),
]


@pytest.mark.parametrize(("text", "key", "setting"), ONE_MORE_KEY, ids=range(len(ONE_MORE_KEY)))
def test_the_message_names_the_key_that_settles_it(read_text, text, key, setting):
    with pytest.raises(InputError, match=f"`{key}"):
        read_text(text)
    assert_in_place(read_text(text, **{key: setting}))


def test_water_years_are_never_taken_for_calendar_years(read_text):
    days = pd.date_range("2001-08-01", "2003-02-28")
    with pytest.raises(InputError, match="water years"):
        read_text("year,month,day,Q\n" + rows("{wy},{d.month},{d.day},{v}", days, wy=IMGW["wy"]))


def test_imgw_s_monthly_extremes_are_not_days(read_text, periods):
    text = "".join(f"9901,NIGDZIE,Rzeczka,2002,01,{kind},72,{kind}.5,99.9,11\n" for kind in (1, 2, 3))
    assert periods(read_text(text, "9901")) == [("2001-11-01", 30, 2.5)]


def test_numbered_gauges_and_members_are_not_hours(read_text):
    table = "\n" + rows("{d:%Y-%m-%d},{v}" + ",7" * 23)
    assert_in_place(read_text("date" + numbered(",{}", 24) + table, "1"))
    with pytest.raises(InputError, match="set `variable`"):
        read_text("date" + numbered(",member{}", 24) + table)


@pytest.mark.parametrize("title", ["Highest flow: 350 m3/s", "Flow (m3/s) or (l/s)", "Rain (mm), area (km2)"])
def test_units_in_a_title_count_only_beyond_doubt(read_text, title):
    assert read_text(f"{title}\ndate;value\n" + rows("{d:%Y-%m-%d};{v}")).units is None


HEADERS = {
    "a heading": "date,flow\n",
    "numbered basins": "date,9901,9902\n",
    "units": "date,flow\n,m3/s\n",
    "hours": "Au,9901\n" + numbered(",{}時,", 24),
    "an unknown language": "Stöð;9901\nDagsetning;Straumur\n",
    "ZRXP": ZRXP.format("Q", "l/s"),
    "comments": "# No sites found\n",
    "USGS": "# USGS 9901\nagency_cd\tsite_no\tdatetime\t1_00060_00003\n5s\t15s\t20d\t14n\n",
    "eHYD": EHYD,
    "GKD": GKD,
    "ANA": ANA,
    "WISKI": WISKI,
    "LamaH": "YYYY;MM;DD;qobs;ckhs;qceq;qcol\n",
}


@pytest.mark.parametrize("layout", HEADERS)
def test_a_header_alone_is_a_lack_of_record(read_text, layout):
    with pytest.raises(InputError, match="holds only a header"):
        read_text(HEADERS[layout], "9901")


def test_a_block_of_months_never_takes_another_block_s_year(read_text):
    heading, may = numbered(",{}日,", 31), "\n5月" + ",1, " * 31
    series = read_text(f"{heading}\n2001年{may}\n2003年{may.replace('5', '7')}").to_series()
    assert series.index[[0, -1]].strftime("%Y-%m").tolist() == ["2001-05", "2003-07"]
    with pytest.raises(InputError, match="year of the block"):
        read_text(f"{heading}{may.replace('5', '12')}{may.replace('5', '1')}", name="flow_2002.csv")


def test_the_mean_of_other_gauges_is_not_this_one(read_text):
    with pytest.raises(InputError, match="set `variable`"):
        read_text("date,upper,lower,mean\n" + rows("{d:%Y-%m-%d},1,3,2"))
