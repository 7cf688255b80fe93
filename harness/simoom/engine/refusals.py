"""What a server's refusal means. Nomad answers 500 to much, so only its words tell them apart."""

import re

NO_LEADER = re.compile(r"(rpc error: )*(No cluster leader|Not ready to serve consistent reads)")
LOST_TOUCH = re.compile(
    r"leadership|not the leader|\braft\b|timed out|i/o timeout|deadline (reached|exceeded)|\bEOF\b"
    r"|broken pipe|failed to get conn|no (servers|reply)|"
    r"connection (reset|refused)|(session|stream) (shutdown|closed)"
)

# How the reference's server and its agent turn down a path that they do not serve.
_NO_SUCH_ROUTE = re.compile(r"the reference server has no route .*|Not found|Invalid method")
_OF_NOMADS_API = re.compile(
    r"/v1/(acl|agent|allocation|client|deployment|evaluation|job|metric|namespace|node|operator"
    r"|plugin|region|scaling|search|service|status|system|validate|var|volume)s?(/.*)?"
)


def is_left_to_nomad(path: str, refusal: str) -> bool:
    """Whether the reference refused only because it lacks a route that Nomad may have."""
    return bool(_NO_SUCH_ROUTE.fullmatch(refusal) and _OF_NOMADS_API.fullmatch(path))
