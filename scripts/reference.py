"""The Markdown extension that writes the manual's reference from the source.

A page's text after ``<!-- generated: NAME -->`` is for readers of the plain Markdown, and the site replaces
it. A heading that links to a module is followed, on the site, by that module's docstring.
"""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer.cli
import yaml
from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor
from pydantic.fields import FieldInfo

from reconstruct.basins.settings import GeoFiles
from reconstruct.bias_correction.chain import Chain
from reconstruct.bias_correction.contract import Correction
from reconstruct.bias_correction.kinds import CORRECTIONS
from reconstruct.cli import app
from reconstruct.core.credits import Credit
from reconstruct.core.settings import Method, Settings
from reconstruct.core.source import Files, Source
from reconstruct.models.contract import Model
from reconstruct.models.networks.settings import Network
from reconstruct.models.registry import MODELS, NETWORKS
from reconstruct.pipeline.study.recipe import Recipe

ROOT = Path(__file__).parents[1]

#: Settings that many keys take. Any other class is named for the first key that takes it.
SHARED = {Files: "File", GeoFiles: "Geodata", Source: "Source", Credit: "Credit"}
#: For each contract, what a recipe calls it and its built-in kinds.
KINDS = {
    Model: ("model", MODELS),
    Network: ("network", NETWORKS),
    Correction: ("correction", CORRECTIONS),
}
PLAIN_TYPES = {str: "text", int: "whole number", float: "number", bool: "true or false", date: "date"}

#: The Python API's headings, each with the folders whose public names it shows.
GROUPS = {
    "Commands": ["commands"],
    "Recipes and saved models": ["pipeline"],
    "Releases": ["archive"],
    "Figures": ["report"],
    "Analysis and scores": ["analysis", "evaluation"],
    "Basins and forcing": ["basins", "forcing"],
    "Forecasts and climate models": ["forecast", "climate"],
    "SWAT": ["io", "models"],
    "Errors": ["core"],
}
#: What the manual's examples import from other modules than the top one.
FROM_MODULES = {
    "Contracts": [
        "core.periods.Observations",
        "core.simulator.Simulator",
        "core.simulator.ParameterSpace",
        "models.contract.Model",
        "models.conceptual.Conceptual",
        "models.networks.settings.Network",
        "bias_correction.contract.Correction",
        "bias_correction.contract.ValueMapping",
    ],
    "Further functions": [
        "evaluation.metrics.nse",
        "evaluation.ranking.rating_index",
        "evaluation.ranking.compromise_distance",
        "bias_correction.chain.chain_from",
        "models.pretrained.weights.open_weights",
    ],
}


def docstring_parts(settings: type) -> dict[str, str]:
    """Split a class's own NumPy docstring by its headings. The text before the first is under ``""``."""
    parts = re.split(r"^(\w+)\n-{3,}\n", inspect.cleandoc(settings.__doc__ or ""), flags=re.MULTILINE)
    return dict(zip(["", *parts[1::2]], map(str.strip, parts[::2]), strict=True))


def meanings(settings: type[Settings]) -> dict[str, str]:
    """Give what the docstrings of a class and of its parents say about each key."""
    found = {}
    for parts in map(docstring_parts, reversed(settings.__mro__)):
        entries = parts.get("Attributes", "") + "\n" + parts.get("Parameters", "") + "\n"
        for names, text in re.findall(r"^(\w+(?:, \w+)*).*\n((?:(?: .*)?\n)+)", entries, re.MULTILINE):
            found |= dict.fromkeys(names.split(", "), textwrap.dedent(text).strip())
    return found


def keys_of(settings: type[Settings]) -> dict[str, FieldInfo]:
    """Give the fields of a class. A method's `kind` is the title of its section."""
    is_method = issubclass(settings, Method)
    return {key: field for key, field in settings.model_fields.items() if not (is_method and key == "kind")}


def _classes_in(annotation: Any) -> Iterator[type[Settings]]:
    if inspect.isclass(annotation) and issubclass(annotation, Settings):
        yield annotation
    for inner in get_args(annotation):
        yield from _classes_in(inner)


def _contract_of(settings: type) -> type | None:
    return next((contract for contract in KINDS if issubclass(settings, contract)), None)


def sections() -> dict[type[Settings], str]:
    """Give every class of settings that a recipe can hold, with its title, in the order of the page."""
    titles: dict[type[Settings], str] = {Recipe: "Top level", **SHARED}

    def visit(settings: type[Settings], path: str) -> None:
        # `fetch.outlets` takes the class of `basins`, which should give it its title.
        for key, field in sorted(keys_of(settings).items(), key=lambda item: item[0] == "fetch"):
            for inner in _classes_in(field.annotation):
                if inner not in titles and not _contract_of(inner):
                    titles[inner] = f"`{path}{key}`"
                    visit(inner, f"{path}{key}.")

    visit(Recipe, "")
    for word, kinds in KINDS.values():
        for kind, target in kinds.items():
            titles[resolve_name(target)] = f"{word.capitalize()} `{kind}`"
            visit(resolve_name(target), f"{word}.")
    return titles


def _link(title: str) -> str:
    return "[{}](#{})".format(title, re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-"))


def type_in_words(annotation: Any, titles: Mapping[type, str]) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return " or ".join(f"`{value}`" for value in arguments)
    if origin is Annotated:
        return type_in_words(arguments[0], titles)
    inner = [type_in_words(one, titles) for one in arguments if one not in (NoneType, ...)]
    if origin in (Union, UnionType):
        return " or ".join(inner)
    if origin is dict:
        return f"mapping of {inner[0]} to {inner[1]}"
    if origin in (tuple, list):
        return f"list of {inner[0]}" if len(inner) == 1 else f"[{', '.join(inner)}]"
    if annotation is Any:
        return "any value"
    if annotation in PLAIN_TYPES:
        return PLAIN_TYPES[annotation]
    if contract := _contract_of(annotation):
        word = KINDS[contract][0]
        return f"[{'chain of corrections' if annotation is Chain else word}](#{word}s)"
    return f"{_link(titles[annotation])} settings"


def _as_typed(value: Any) -> Any:
    """Give a value as a recipe would, without the settings that have their defaults."""
    if isinstance(value, Settings):
        kind = {"kind": value.kind} if _contract_of(type(value)) else {}
        return kind | value.model_dump(mode="json", exclude_defaults=True)
    return [_as_typed(one) for one in value] if isinstance(value, tuple) else value


def default_in_words(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = _as_typed(field.get_default(call_default_factory=True))
    if value in (None, "", [], {}):
        return "optional"
    return f"default `{yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=999)[1:-2]}`"


def recipe_keys() -> str:
    """Write each class's keys. Those that it shares with a class further up the page are not repeated."""
    titles, shown, blocks = sections(), [], []
    for settings, title in titles.items():
        contract = _contract_of(settings)
        if contract and not any(issubclass(earlier, contract) for earlier in shown):
            word = KINDS[contract][0]
            blocks += [f"## {word.capitalize()}s", f"Give a {word} by its name, or as a mapping with `kind`."]
        parts = docstring_parts(settings)
        is_inner = contract or "." in title
        blocks += [f"{'###' if is_inner else '##'} {title}", "" if settings is Recipe else parts[""]]
        related = [one for one in shown if one in settings.__mro__[1:]]
        parent = min(related, key=settings.__mro__.index, default=None)
        inherited = _entries(parent, titles) if parent else []
        if parent:
            blocks.append(f"It also takes the keys of {_link(titles[parent])}.")
        blocks += [entry for entry in _entries(settings, titles) if entry not in inherited]
        blocks.append(parts.get("Notes", ""))
        shown.append(settings)
    return "\n\n".join(filter(None, blocks))


def _entries(settings: type[Settings], titles: Mapping[type, str]) -> list[str]:
    texts = meanings(settings)
    return [
        f"**`{key}`** · {type_in_words(field.annotation, titles)} · {default_in_words(field)}\n"
        f":{textwrap.indent(texts.get(key, ''), '    ')[1:]}"
        for key, field in keys_of(settings).items()
    ]


def commands() -> str:
    program = typer.main.get_command(app)
    text = typer.cli.get_docs_for_click(obj=program, ctx=typer.Context(program), name="reconstruct", indent=1)
    # Outside code, a placeholder such as <name> would be read as HTML.
    return re.sub(r"(```.*?```|`.*?`)|<", lambda found: found[1] or "&lt;", text, flags=re.DOTALL)


def public_names() -> Iterator[tuple[str, str]]:
    """Yield the folder and the path of each public name, and of any class beside it that it returns."""
    stub = (ROOT / "reconstruct" / "__init__.pyi").read_text("utf-8")
    exported = re.findall(r"^from \.(\S+) import (\w+)", stub, re.MULTILINE)
    for module, name in exported:
        source = ROOT.joinpath("reconstruct", *module.split(".")).with_suffix(".py").read_text("utf-8")
        nodes = {node.name: node for node in ast.parse(source).body if hasattr(node, "name")}
        returned = getattr(getattr(nodes.get(name), "returns", None), "id", None)
        for one in [name, *[returned] * (returned in nodes)]:
            yield module.split(".")[0], f"{module}.{one}"


def python_api() -> str:
    heading_of = {folder: heading for heading, folders in GROUPS.items() for folder in folders}
    groups: dict[str, list[str]] = {heading: [] for heading in GROUPS}
    for folder, path in dict.fromkeys(public_names()):
        groups[heading_of[folder]].append(path)
    blocks = []
    for heading, paths in groups.items():
        blocks += [f"## {heading}", *(f"::: reconstruct.{path}" for path in paths)]
    for heading, paths in FROM_MODULES.items():
        full_name = "\n    options: {show_root_full_path: true}"
        blocks += [f"## {heading}", *(f"::: reconstruct.{path}{full_name}" for path in paths)]
    return "\n\n".join(blocks)


GENERATORS = {"keys": recipe_keys, "commands": commands, "python": python_api}


def expanded(markdown: str) -> str:
    """Give a page as the site shows it."""

    def module_section(found: re.Match[str]) -> str:
        docstring = ast.get_docstring(ast.parse((ROOT / found[2]).read_text("utf-8")))
        return f"## {found[1]}\n\n{docstring}\n\nThe code is in `{found[2]}`.\n"

    markdown = re.sub(r"<!-- generated: (\w+) -->(?s:.*)", lambda found: GENERATORS[found[1]](), markdown)
    markdown = re.sub(r"^## \[(.+)\]\(\.\./\.\./(.+\.py)\)$", module_section, markdown, flags=re.MULTILINE)
    caption = r"\n\2\nMeasured by `python -m benchmarks \1`.\n{ .benchmark }\n"
    return re.sub(r"<!-- benchmark: (\w+)/.+ -->\n((?:\|.*\n?)+)", caption, markdown)


class Expansion(Preprocessor):
    def run(self, lines: list[str]) -> list[str]:
        return expanded("\n".join(lines)).split("\n")


class Reference(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        # Before the preprocessors that set code blocks and HTML comments aside.
        md.preprocessors.register(Expansion(md), "reference", 40)
