"""The lines that say what of a job never reaches the cluster."""

import json
from typing import Any

from simoom.jobspec.kept import KEEP_OF, is_nomads_own
from simoom.jobspec.masks import Masks
from simoom.jobspec.shapes import Field

_WORDS = {
    "Periodic": "the periodic schedule (it runs as one launch)",
    "ParameterizedJob": "the parameters (it runs as one launch)",
    "Services": "services and their health checks",
    "Vault": "Vault",
    "Consul": "Consul",
    "CSIPluginConfig": "the CSI plugin",
    "LogConfig": "log settings",
    "Networks": "networks",
    "Templates": "templates",
    "Artifacts": "artifacts",
    "Volumes": "volumes",
    "VolumeMounts": "volume mounts",
    "Identities": "identities",
    "Devices": "devices",
    "Secrets": "secrets",
    "Actions": "actions",
}


def words_for(field: Field, value: Any) -> str:
    words = _WORDS.get(field.api, f"the {field.hcl} setting")
    is_consuls = field.api == "Services" and not any(map(is_nomads_own, value))
    return words if is_consuls or field.api not in KEEP_OF else with_remedy(words, field.api)


def with_remedy(words: str, key: str) -> str:
    return f"{words}, for want of `keep: [{KEEP_OF[key]}]`"


class SetAside:
    def __init__(self, masks: Masks) -> None:
        self._masks = masks
        self._owners: dict[str, dict[str, list[object]]] = {}

    def add(self, what: str, owner: str, value: object) -> None:
        """`value` is None if a change to it reaches the cluster all the same, as a new origin."""
        self._owners.setdefault(what, {}).setdefault(owner, []).append(value)

    def remarks(self, job_id: str) -> tuple[str, ...]:
        """Returns the lines. Two versions of a job share one only if the same was set aside."""
        remarks = []
        for what, owners in self._owners.items():
            remark = f"{', '.join(owners)}: {what}"
            variant = self._masks.variant((job_id, remark), json.dumps(owners, sort_keys=True))
            remarks.append(remark if variant == 1 else f"{remark} (variant {variant})")
        return tuple(remarks)
