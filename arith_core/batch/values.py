"""Values as people type them, on a command line or in a sweep file."""

from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError


def load_yaml(source: str | bytes) -> Any:
    # YAML 1.2, unlike PyYAML's 1.1, reads 3e-4 as a number and `no` as a word, and refuses a repeated key.
    return YAML(typ="safe", pure=True).load(source)


def parse_value(text: str) -> Any:
    """`3e-4`, `false`, `None`, `[0, 1]` and `{steps: 100}` are what they look like; the rest is text."""
    if text == "None":
        return None
    try:
        value = load_yaml(text)
    except (YAMLError, ValueError):
        return text
    # YAML also reads an empty text or a "# comment" as null, and "a: b" as a table.
    misread = (value is None and text != "null") or (isinstance(value, dict) and not text.lstrip().startswith("{"))
    return value if isinstance(value, bool | int | float | str | list | dict | None) and not misread else text
