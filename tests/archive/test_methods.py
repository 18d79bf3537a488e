"""What a run says of its methods and inputs. All values are invented."""

from pathlib import Path

import pytest
import yaml

from reconstruct.archive.methods import methods_of
from reconstruct.archive.pack import pack
from reconstruct.core.errors import InputError

BOARD = {
    "name": "Invented Water Board",
    "citation": "Board (2020). Yearbook, from /home/me/scans/flow.pdf",
    "url": "https://me:secret@example.org/flow?token=secret",
    "attribution": "© Invented Water Board {year}",
}


def test_credits_reach_every_document_and_refit_nothing(creek):
    first = creek.run(creek.flow, split={"train": [2004, 2008], "test": [2002, 2003]}).release
    paragraph = methods_of(first).paragraph
    assert "precipitation and temperature from the file weather.csv" in paragraph
    assert '"hbv"' in paragraph and "pretrained" not in paragraph and "Glacier" not in paragraph
    assert "on 2004-2008, with 2-fold cross-validation, and tested on 2002-2003" in paragraph

    recipe = yaml.safe_load((creek.folder / "reconstruct.yaml").read_text())
    for source in recipe["forcing"].values():
        source["credit"] = "era5-land"
    recipe["gauges"]["credit"] = BOARD
    release = creek.run(creek.flow, **recipe).release
    assert (release.version, release.description.run["fits"]) == ("1.0.1", first.description.run["fits"])
    assert release.description.changes == ["Metadata changed: credits."]
    assert not creek.run(creek.flow, **recipe).written

    year, citation = release.description.created[:4], yaml.safe_load(release.read("CITATION.cff"))
    attributes = release.store("daily").attrs
    for text in (
        release.read("README.md").decode(),
        citation["abstract"],
        attributes["comment"] + attributes["acknowledgement"],
    ):
        assert "from ERA5-Land (Muñoz-Sabater et al., 2021)" in text
        assert "from Invented Water Board (Board, 2020)" in text
        assert f"Copernicus Climate Change Service information {year}" in text
        assert f"© Invented Water Board {year}" in text
    assert citation["references"][0]["doi"] == "10.5194/essd-13-4349-2021"
    for name in ("README.md", "CITATION.cff", "manifest.json"):
        assert not any(
            private in Path(release.root, name).read_bytes() for private in (b"secret", b"/home/me")
        )

    with pytest.raises(InputError, match="private series"):
        pack(creek.folder / "private/creek/filled", creek.folder / "leak.zip")
