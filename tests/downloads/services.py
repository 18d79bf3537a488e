"""Every service that `fetch` uses, on one loopback server. The replies have the structure of recorded ones.

``python -m tests.downloads.services COMMAND ...`` runs a command whose `reconstruct fetch` goes to it.
"""

import hashlib
import io
import json
import os
import subprocess
import sys
import threading
import zipfile
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlparse

import numpy as np

from reconstruct.downloads.web import ADDRESSES
from tests.downloads import coast
from tests.downloads.coast import AREA_KM2, GAUGE_LAT, GUID, LAT, LON, VALLEYS, hour

ISIMIP_TREE = "ISIMIP3a/InputData/climate/atmosphere/obsclim/global/daily/historical"


class Server(ThreadingHTTPServer):
    """The services' state, which tests change.

    Attributes
    ----------
    requests : list of (path, query, first byte)
    faults : dict
        For a part of a path, what the next requests meet: a status, "drop", "flip", "html", "slow" or None.
    revised : dict
        For a station, the (m3/s, approved or provisional or suspect) of days that have changed just now.
    gone : set
        Days that no agency sends any longer.
    """

    daemon_threads, request_queue_size = True, 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.mirrors = {name: f"{self.address}/{name}" for name in ADDRESSES}
        self.requests, self.faults = [], {}
        self.flow, self.page = coast.flow("2020", "2020-02"), 1000
        self.revised, self.gone = defaultdict(dict), set()
        self.outline = coast.valley(VALLEYS["01000500"])
        self.era5_end, self.last_year_file, self.warming = hour("2022-03-10"), 2021, 0
        self.years, self.checksum = ["1961_1970", "1971_1980", "1981_1982"], "a"
        self.orders, self.jobs, self.broken_files, self.longest_job = [], {}, set(), 32

    @property
    def environment(self):
        """The variables that send a command's requests here."""
        mirrors = " ".join(f"{name}={url}" for name, url in self.mirrors.items())
        return {"RECONSTRUCT_MIRRORS": mirrors, "no_proxy": "127.0.0.1"}

    def handle_error(self, *request):
        """Keep quiet about a client that is stopped."""
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*request)

    def asked(self, part):
        return [query for path, query, _ in self.requests if part in path]

    def days(self, station, only_changed=False):
        days = {} if only_changed else {day: (value, "approved") for day, value in self.flow.items()}
        days = sorted((days | self.revised[station]).items())
        return [(day, *about) for day, about in days if day not in self.gone]


@contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def features(rows, **more):
    return {"type": "FeatureCollection", "features": rows, "numberReturned": len(rows), **more}


def feature(station, properties, **more):
    point = {"type": "Point", "coordinates": [VALLEYS[station], GAUGE_LAT]}
    return {"type": "Feature", "id": station, "geometry": point, "properties": properties, **more}


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def log_message(self, *_):
        pass

    def do_GET(self):
        url, state = urlparse(self.path), self.server
        self.query, (_, service, *parts) = dict(parse_qsl(url.query)), url.path.split("/")
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        start, _, end = self.headers.get("Range", "bytes=0-")[6:].partition("-")
        state.requests.append((url.path, self.query, int(start)))
        fault = next((left.pop(0) for part, left in state.faults.items() if part in url.path and left), None)
        if fault == "slow":
            return self.rfile.read(1)  # Until the client gives up.
        if isinstance(fault, int):
            return self.send(fault, b"{}", {"Retry-After": "0"})
        if (body := getattr(self, service.replace("-", "_"))(*parts)) is None:
            return self.send(404, b"{}")
        body = b"<html>Please log in</html>" if fault == "html" else body
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        etag = f'"{len(body)}"'
        if self.headers.get("If-Match", etag) != etag:
            return self.send(412, b"")
        body = body[int(start) : int(end) + 1 if end else None]
        if fault == "flip":
            body = body[:5000] + bytes([body[5000] ^ 1]) + body[5001:]
        status = 206 if "Range" in self.headers else 200
        return self.send(status, body, {"ETag": etag}, sent=len(body) * 3 // 4 if fault == "drop" else None)

    do_HEAD = do_POST = do_GET

    def send(self, status, body, headers=None, sent=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:sent] if self.command != "HEAD" else b"")
        self.close_connection = sent is not None

    def paged(self, rows, key):
        """Give a page of rows, and the address of the next."""
        start, size = int(self.query.get(key, 0)), self.server.page
        after = (
            f"{self.server.address}{urlparse(self.path).path}?{urlencode(self.query | {key: start + size})}"
        )
        return rows[start : start + size], after if start + size < len(rows) else None

    def usgs(self, _api, version, _collections, collection, _items):
        assert version == "v1"
        station = (self.query.get("monitoring_location_id") or self.query["id"]).removeprefix("USGS-")
        if station not in VALLEYS:
            return features([], links=[])
        if collection == "monitoring-locations":
            about = {"monitoring_location_name": "INVENTED RIVER, ME", "time_zone_abbreviation": "EST"}
            return features(
                [feature(station, about | {"drainage_area": round(AREA_KM2 / 2.59, 1)})], links=[]
            )
        assert (self.query["parameter_code"], self.query["statistic_id"]) == ("00060", "00003")
        rows = [
            {
                "time": day,
                "value": None if value is None else f"{value / 0.3048**3:.6g}",
                "unit_of_measure": "ft^3/s",
                "approval_status": "Approved" if status == "approved" else "Provisional",
                "qualifier": None if status == "approved" else ["ESTIMATED", "ICE"],
            }
            # They come in no order.
            for day, value, status in reversed(self.server.days(station, "last_modified" in self.query))
        ]
        rows = [feature(station, row, geometry=None, id=str(number)) for number, row in enumerate(rows)]
        rows, after = self.paged(rows, "cursor")
        return features(rows, links=[{"rel": "next", "href": after}] if after else [])

    def nldi(self, source, station=None, _basin=None):
        if not source:
            return [{"source": "comid"}, {"source": "nwissite"}]
        outline = self.server.outline
        return outline and features([{"type": "Feature", "geometry": outline.__geo_interface__}])

    def eccc(self, _collections, collection, _items):
        rows, station = [], self.query["STATION_NUMBER"]
        if station in VALLEYS and collection == "hydrometric-stations":
            about = {"STATION_NAME": "RIVIÈRE INVENTÉE", "PROV_TERR_STATE_LOC": "AB"}
            rows = [about | {"DRAINAGE_AREA_GROSS": float(np.float32(AREA_KM2)), "DRAINAGE_AREA_EFFECT": 9.0}]
        elif station in VALLEYS:
            rows = [
                {"DATE": day, "DISCHARGE": value and float(np.float32(value)), "DISCHARGE_SYMBOL_EN": None}
                for day, value, _ in self.server.days(station)
            ]
        # After its first page, the real server counts only as far as the page's end.
        page, offset = self.paged(rows, "offset")[0], int(self.query["offset"])
        matched = offset + len(page) if offset else len(rows)
        return features([feature(station, row) for row in page], numberMatched=matched)

    def hubeau(self, *resource):
        query, rows = self.query, []
        if query.get("code_station") in VALLEYS:
            # Exchanged, as they are for some real stations.
            position = {"latitude_station": VALLEYS[query["code_station"]], "longitude_station": GAUGE_LAT}
            rows = [
                {"code_site": query["code_station"][:8], "libelle_station": "L'Inventée à Ici", **position}
            ]
        elif resource[-1] == "sites":
            rows = [{"code_site": query["code_site"], "surface_bv": round(AREA_KM2, 1)}]
        elif resource[-1] == "obs_elab" and query["grandeur_hydro_elab"] == "QmnJ":
            rows = [
                {
                    "date_obs_elab": day,
                    "resultat_obs_elab": value and 1000 * value,
                    "code_statut": 4 if status == "provisional" else 16,
                    "libelle_statut": "Donnée brute" if status == "provisional" else "Donnée validée",
                    "code_qualification": 12 if status == "suspect" else 20,
                    "libelle_qualification": "Douteuse" if status == "suspect" else "Bonne",
                }
                for day, value, status in self.server.days(query["code_entite"], "date_debut_prod" in query)
                if query["date_debut_obs_elab"] <= day <= query["date_fin_obs_elab"]
            ]
        data, after = self.paged(rows, "cursor")
        return {"count": len(rows), "next": after, "data": data}

    def ea(self, _id, kind, name=None, _readings=None):
        measure = f"{GUID}-flow-m-86400-m3s-qualified"
        if name == measure:
            qualities = {"approved": "Good", "provisional": "Unchecked", "suspect": "Suspect"}
            rows = [
                {"date": day, "dateTime": f"{day}T09:00:00", "quality": "Missing"}
                | ({} if value is None else {"value": value, "quality": qualities[status]})
                for day, value, status in self.server.days(GUID)
            ]
            return {"meta": {"limit": self.server.page}, "items": self.paged(rows, "_offset")[0]}
        if name != f"{GUID}.json" and self.query.get("wiskiID") != "SX00F001":
            return None if name else {"meta": {}, "items": []}
        measures = [{"@id": f"http://example.org/measures/{end}"} for end in (f"{GUID}-flow-i-900", measure)]
        about = {"label": ["Invented Bridge", "Bridge"], "riverName": "River Invented", "measures": measures}
        return {"items": [about | {"lat": GAUGE_LAT, "long": VALLEYS[GUID], "catchmentArea": AREA_KM2}]}

    def dem(self, name, _file=None):
        if name == "tileList.txt":
            return "".join(f"{name}\r\n" for name in coast.TILES).encode()
        return coast.dem_tile(*coast.TILES[name]) if name in coast.TILES else None

    def rgi(self, name):
        return coast.rgi_archive(name.removesuffix(".zip"))

    def era5(self, variable, name):
        state, (kind, _, number) = self.server, name.removesuffix(".om").partition("_")
        if name == "meta.json":
            wkt = f'GEOGCRS["WGS 84",USAGE[SCOPE["grid"],BBOX[{LAT[0]},{LON[0]},{LAT[-1]},{LON[-1]}]]]'
            return {"chunk_time_length": 504, "crs_wkt": wkt, "data_end_time": 3600 * state.era5_end}
        if name == "HSURF.om":
            return coast.om_file(np.where((LAT[:, None] > 50) & (LON > 0), -999, 700), [5, 5], 1)
        if kind == "year" and 1940 <= int(number) <= state.last_year_file:
            start, stop = hour(number), hour(str(int(number) + 1))
            return coast.era5_file(variable, start, stop, stop, 0)
        start = 504 * int(number)
        if kind == "chunk" and hour(str(state.last_year_file + 1)) - 504 < start < state.era5_end:
            return coast.era5_file(
                variable, start, start + 504, min(state.era5_end, start + 504), state.warming
            )
        return None

    def isimip_data(self, _datasets, _slash):
        stem = "{climate_forcing}_{climate_scenario}_{climate_variable}_global_daily".format(**self.query)
        state, known = self.server, self.query["climate_variable"] in coast.ISIMIP_WEATHER
        files = [
            {"path": f"{ISIMIP_TREE}/{stem}_{years}.nc", "checksum": state.checksum} for years in state.years
        ]
        return {"next": None, "results": [{"files": files}] * known}

    def isimip_files(self, key=None, archive=None):
        """Like the real server, it keeps a job's outcome, and gives it again to the same request."""
        state, url = self.server, self.server.mirrors["isimip-files"]
        if key:
            return state.jobs[key][bool(archive)]
        request, key, errors = json.loads(self.body), hashlib.sha1(self.body).hexdigest(), {}
        state.orders.append(request)
        if key in state.jobs:
            return state.jobs[key][0]
        job = {"id": key, "job_url": f"{url}/{key}", "meta": {"errors": errors}, "status": "failed"}
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as packed:
            if len(request["paths"]) <= state.longest_job:
                job |= {"status": "finished", "file_url": f"{url}/{key}/output.zip"}
                box = request["operations"][0]["bbox"]
                for name in (Path(path).name for path in request["paths"]):
                    if name in state.broken_files:
                        errors[name] = "an invented fault of the disk"
                    else:
                        region = "lon{}to{}lat{}to{}".format(*box)
                        packed.writestr(name.replace("global", region), coast.cut_out(name, *box))
        state.jobs[key] = job, buffer.getvalue()
        return {"id": key, "job_url": job["job_url"], "meta": {}, "status": "queued"}


if __name__ == "__main__":
    with serving() as services:
        services.flow = coast.flow("2000-01-01", "2021-12-31")
        services.years = [f"{year}_{year + 9}" for year in range(1901, 2021, 10)]
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | services.environment))
