"""Where things are in a node's container. The stand-in imports this, so it imports nothing."""

HOME = "/var/lib/simoom"  # All that a node writes is below it, and outlasts a power cut.
DATA = "data"
CONFIG = "config"
VOLUMES = "volumes"  # Behind every host volume. No stand-in writes there.
CRASH = "crash"
AGENT_LOG = "agent.log"
PROXY_LOG = "toxiproxy.log"
SOCKET = "init.sock"

INSTALLED = "/opt/simoom"
STAND_IN = f"{INSTALLED}/bin/stand-in"
TOXIPROXY = f"{INSTALLED}/bin/toxiproxy-server"
PROGRAMS = f"{INSTALLED}/programs"  # Where the volume of large binaries is mounted.
