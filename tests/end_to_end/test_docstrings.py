"""Every exported name is described in full, in NumPy's style."""

import inspect
import re

import pytest

import reconstruct


@pytest.mark.parametrize("name", reconstruct.__all__)
def test_an_exported_name_describes_what_it_takes_and_gives(name):
    exported = getattr(reconstruct, name)
    text = inspect.getdoc(exported)
    headings = re.findall(r"^(\w+)\n-{3,}$", text, re.MULTILINE)
    if exported is reconstruct.ReconstructError:
        assert "message" in text
    elif inspect.isclass(exported):
        assert {"Parameters", "Attributes"} & set(headings)
    else:
        signature = inspect.signature(exported)
        entries = re.findall(r"^([\w*, ]+?)(?: :.*)?$", text.partition("Parameters\n---")[2], re.MULTILINE)
        assert set(signature.parameters) <= set(re.findall(r"\w+", " ".join(entries)))
        assert signature.return_annotation is None or {"Returns", "Yields"} & set(headings)
