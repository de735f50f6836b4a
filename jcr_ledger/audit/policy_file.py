"""Reading a policy's JSON or YAML strictly. A key that is given twice would hide the rules under the first."""

import json
from pathlib import Path
from typing import Any

from jcr_ledger.errors import InputError

MAX_BYTES = 1 << 20


def read_policy_file(path: Path) -> tuple[dict[str, Any], bytes]:
    """The policy's keys and values, and the file's bytes."""
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: a policy may be at most 1 MiB")
    try:
        text = content.decode("utf-8-sig")
        is_json = path.suffix.lower() == ".json" or (
            path.suffix.lower() not in (".yaml", ".yml") and text.lstrip()[:1] == "{"
        )
        data = json.loads(text, object_pairs_hook=_without_repeats) if is_json else _load_yaml(text)
    except UnicodeError:
        raise InputError(f"{path}: it is not UTF-8. Save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise InputError(f"{path}: line {error.lineno}, column {error.colno}: {error.msg}") from None
    except RecursionError:
        raise InputError(f"{path}: it is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(data, dict):
        raise InputError(f'{path}: a policy is an object of rules, such as {{"allowed_hosts": ["example.com"]}}')
    return data, content


def _without_repeats(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if not isinstance(key, str):
            raise ValueError(f"the key {key!r} is not text")
        if key in found:
            raise ValueError(f"the key `{key}` is given twice")
        found[key] = value
    return found


def _load_yaml(text: str) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
            for key, value in node.value:
                # Its entries were commented out or lost their indent, and the rule would pass everything.
                if value.tag.endswith(":null") and not value.value:
                    raise ValueError(
                        f"line {key.start_mark.line + 1}: `{key.value}` has no value. Give one, or remove it"
                    )
            return _without_repeats(self.construct_pairs(node, deep=True))

    try:
        return yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        hint = ". Put quotes around a value that starts with `*`" if "alias" in str(error) else ""
        raise ValueError(f"{place}{error.problem}{hint}") from None
    except (yaml.YAMLError, AttributeError, KeyError, IndexError, TypeError) as error:
        # The last four come from a value that does not fit its tag, such as `!!bool maybe`.
        raise ValueError(f"it is not valid YAML: {error}") from None
