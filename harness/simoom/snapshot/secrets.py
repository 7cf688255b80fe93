"""Which of a node's meta and attributes are masked. The rest is what jobs choose nodes by."""

import re

_SECRET_KEY = re.compile(
    r"token|secret|passw|passphrase|credential|private|(api|access|ssh)[_.-]?key"
    r"|(^|[_.-])(keys?|auth|pass|pwd|dsn|webhook)($|[_.-])"
    r"|platform\.gce\.attr\.",  # The instance's own metadata, start-up scripts included.
    re.IGNORECASE,
)
_SECRET_VALUE = re.compile(r"://[^/\s]*@|-----BEGIN |[?&;](token|password|sig|key)=", re.IGNORECASE)


def may_be_secret(key: str, value: str) -> bool:
    return bool(value and (_SECRET_KEY.search(key) or _SECRET_VALUE.search(value)))
