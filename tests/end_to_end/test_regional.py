"""The tables that are made across basins."""

from reconstruct.pipeline.publish import packing


def test_a_basin_that_cannot_be_packed_is_in_no_table(published, monkeypatch):
    def fail_for_one(results, period):
        if results.basin.id == "N3":
            raise ValueError("planted")
        return pack_basin(results, period)

    pack_basin = packing.pack_basin
    monkeypatch.setattr(packing, "pack_basin", fail_for_one)
    published.add_year("N3")
    result = published.run()
    assert result.missing == {"N3": "packing failed: ValueError: planted"}
    assert set(result.release.table("trends")["basin"]) == set(result.skill.index) == {"N2", "S1"}
    assert result.release.table("river_systems").groupby("variable")["basins"].sum().eq(2).all()


def test_a_new_false_discovery_rate_is_published_without_packing_again(published, computed):
    published.set(analysis={"alpha": 0.5})
    result = published.run()
    assert (result.written, result.release.manifest["analysis"]["alpha"]) == (True, 0.5)
    assert set(computed) == {"assessment"}
