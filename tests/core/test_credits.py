import pytest
from pydantic import ValidationError

from reconstruct.core.credits import Credit, Credited, _products


class Input(Credited):
    file: str


def test_every_known_product_has_a_citation_and_an_address():
    for name in _products():
        credit = Credit.model_validate(name)
        assert credit.citation and credit.url.startswith("https://")


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ("era5_land", ["ERA5-Land"]),
        (["Hub'Eau", "RGI 7"], ["Hub'Eau", "Randolph Glacier Inventory 7.0"]),
        ("Invented Water Board", ["Invented Water Board"]),
        ({"name": "CAMELS-XY", "url": "10.1234/x"}, ["CAMELS-XY"]),
        (None, []),
    ],
)
def test_a_credit_is_a_known_name_any_other_or_a_mapping(given, names):
    assert [credit.name for credit in Input(file="a", credit=given).credit] == names


@pytest.mark.parametrize(
    ("given", "message"),
    [("era-land", "did you mean 'ERA5-Land'"), ({"name": "A", "url": "x"}, "give a DOI")],
)
def test_a_misspelt_credit_is_refused(given, message):
    with pytest.raises(ValidationError, match=message):
        Input(file="a", credit=given)


def test_a_credit_is_no_part_of_what_keys_are_made_from():
    plain, credited = Input(file="a"), Input(file="a", credit="era5")
    assert credited == plain != Input(file="b")
    assert hash(credited) == hash(plain)
    assert dict(credited) == credited.model_dump() == {"file": "a"}
