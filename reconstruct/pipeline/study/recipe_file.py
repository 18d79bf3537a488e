"""Reading a recipe's YAML as its author meant it."""

import re
from pathlib import Path
from typing import Any

import yaml

from reconstruct.core.errors import InputError
from reconstruct.io.text import decode

#: Text that is copied from a web page has no-break spaces where YAML needs plain ones.
_SPACING = re.compile(r"(?:^|(?<=[:,-]))[ \xa0]+", re.MULTILINE)


class _Loader(yaml.SafeLoader):
    """YAML in which a key may not repeat, and only plain numbers, true and false are anything but text.

    By YAML 1.1's own rules the gauge 01022500 is an octal number and the country NO is false.
    """

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise InputError(
                        f"line {key.start_mark.line + 1}: {key.value!r} is given twice; keep one"
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9]\d*)",
    "float": r"[-+]?((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][-+]?\d+)?",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a file of keys and values."""
    try:
        text = _SPACING.sub(lambda match: " " * len(match[0]), decode(path.read_bytes()))
        content = yaml.load(text, _Loader)
    except FileNotFoundError:
        raise InputError(
            f"there is no recipe at {path}; name one, or make one with `reconstruct init`"
        ) from None
    except InputError as fault:
        raise InputError(f"{path}, {fault}") from None
    except yaml.MarkedYAMLError as fault:
        # A key without its colon is only noticed on the next line.
        mark = fault.context_mark if "simple key" in (fault.context or "") else fault.problem_mark
        raise InputError(
            f"{path}, line {mark.line + 1 if mark else 1}: {fault.problem}. Indent with spaces, and put a "
            "space after each colon. Put a value in 'single quotes' if it starts with %, * or {, holds a "
            "backslash, or stands between braces and holds {basin}"
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not plain text; name the recipe, a YAML file") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a recipe, which has keys such as `name:`; see `reconstruct init`")
    return content
