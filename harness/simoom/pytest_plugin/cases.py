"""What a parametrized test's scenario is called.

pytest's ID spells out the parameters, and one may turn out to be a secret. By then the history
has been started under the scenario's name, so that name has a number in place of the ID.
"""

from collections import Counter
from collections.abc import Iterable

import pytest

TARGET_PARAMETER = "simoom_target"

_NUMBER = pytest.StashKey[int]()


def number_cases(collected: Iterable[object]) -> None:
    """Number the cases of one function. This precedes `-k`, which so changes no name."""
    counts: Counter[object] = Counter()
    for item in collected:
        if isinstance(item, pytest.Function) and hasattr(item, "callspec"):
            target = item.callspec.params.get(TARGET_PARAMETER)
            if isinstance(target, str) and own_parameters(item):
                counts[target] += 1
                item.stash[_NUMBER] = counts[target]


def parametrizes_its_target(function: pytest.Item) -> bool:
    for mark in function.iter_markers("parametrize"):
        names = mark.args[0] if mark.args else mark.kwargs.get("argnames", ())
        if TARGET_PARAMETER in map(
            str.strip, names.split(",") if isinstance(names, str) else names
        ):
            return True
    return False


def scenario_name(item: pytest.Item) -> str:
    name = getattr(item, "originalname", item.name)
    return f"{name}[{item.stash[_NUMBER]}]" if _NUMBER in item.stash else name


def own_parameters(item: pytest.Item) -> dict[str, object]:
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return {name: value for name, value in parameters.items() if name != TARGET_PARAMETER}
