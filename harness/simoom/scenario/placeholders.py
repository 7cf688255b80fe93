"""`${LABEL}` and its like, in the path and the body of an `api` step."""

import re
from collections.abc import Callable
from typing import Any, Literal

Part = Literal["id", "node_id", "job_id", "deployment_id", "spec"]

_PLACEHOLDER = re.compile(
    r"\$\$\{|\$\{(?P<name>[^${}]*?)(?:\.(?P<part>node_id|job_id|deployment_id|spec))?\}"
)


def filled(value: Any, look_up: Callable[[str, Part], str]) -> Any:
    """Fills the placeholders in text at any depth, but not in keys. `$${` is a plain `${`."""

    def fill(found: re.Match[str]) -> str:
        part: Any = found["part"] or "id"
        return "${" if found["name"] is None else look_up(found["name"], part)

    if isinstance(value, dict):
        return {key: filled(item, look_up) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, look_up) for item in value]
    return _PLACEHOLDER.sub(fill, value) if isinstance(value, str) else value


def label_of_spec(text: str) -> str | None:
    """Returns LABEL if the whole text is `${LABEL.spec}`."""
    found = _PLACEHOLDER.fullmatch(text)
    return found["name"] if found and found["part"] == "spec" else None
