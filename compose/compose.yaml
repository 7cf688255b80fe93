# A server and two unlike clients of the reference system, as `simoom run --target docker` lays
# them out. For several servers: simoom up --target nomad:VERSION --servers 3
#
#   python -m simoom.targets.docker.prepare    # builds simoom-node:latest
#   docker compose up --detach
#   NOMAD_ADDR=http://127.0.0.1:4646 nomad node status
#   docker compose down
#
# Each command is the settings of the node's init, as JSON. docs/containers.md has more.
name: simoom

x-node: &node
  image: ${SIMOOM_IMAGE:-simoom-node:latest}
  pull_policy: never
  cap_drop: [ALL]
  security_opt: [no-new-privileges]
  dns: [127.0.0.1]
  sysctls: {net.ipv4.tcp_syn_retries: 1}
  networks: [inside]

services:
  server-1:
    <<: *node
    hostname: server-1
    command:
      - >-
        {"name": "server-1",
         "launch": {
           "command": ["python3", "-m", "simoom_system", "server", "config/config.json",
                       "--data-dir", "/var/lib/simoom/data", "--crash-file", "/var/lib/simoom/crash"],
           "files": {"config.json": "{\"min_heartbeat_ttl_seconds\": 1, \"heartbeat_grace_seconds\": 2, \"failover_heartbeat_ttl_seconds\": 30}"}}}

  client-1:
    <<: *node
    hostname: client-1
    command:
      - >-
        {"name": "client-1",
         "toxiproxy": {
           "control": "0.0.0.0:8474",
           "routes": [{"name": "server-1", "listen": "127.0.0.1:4647", "upstream": "server-1:4647"}]},
         "launch": {
           "command": ["python3", "-m", "simoom_system", "agent", "config/config.json",
                       "--data-dir", "/var/lib/simoom/data", "--crash-file", "/var/lib/simoom/crash"],
           "files": {"config.json": "{\"name\": \"client-1\", \"meta\": {\"rack\": \"r1\"}}"}}}

  client-2:
    <<: *node
    hostname: client-2
    command:
      - >-
        {"name": "client-2",
         "toxiproxy": {
           "control": "0.0.0.0:8474",
           "routes": [{"name": "server-1", "listen": "127.0.0.1:4647", "upstream": "server-1:4647"}]},
         "launch": {
           "command": ["python3", "-m", "simoom_system", "agent", "config/config.json",
                       "--data-dir", "/var/lib/simoom/data", "--crash-file", "/var/lib/simoom/crash"],
           "files": {"config.json": "{\"name\": \"client-2\", \"meta\": {\"rack\": \"r2\"}, \"node_class\": \"ssd\", \"host_volumes\": [\"data\"]}"}}}

  gateway:
    <<: *node
    hostname: gateway
    networks: [inside, ports]
    ports:
      - 127.0.0.1:${SIMOOM_API_PORT-4646}:4646
      # `docker compose port gateway 8471` says where one of these went.
      - 127.0.0.1::4641
      - 127.0.0.1::4642
      - 127.0.0.1::8471
      - 127.0.0.1::8472
    command:
      - >-
        {"name": "gateway",
         "toxiproxy": {
           "control": "127.0.0.1:8474",
           "routes": [
             {"name": "server-1", "listen": "0.0.0.0:4646", "upstream": "server-1:4646"},
             {"name": "client-1", "listen": "0.0.0.0:4641", "upstream": "client-1:4646"},
             {"name": "client-2", "listen": "0.0.0.0:4642", "upstream": "client-2:4646"},
             {"name": "client-1-toxiproxy", "listen": "0.0.0.0:8471", "upstream": "client-1:8474"},
             {"name": "client-2-toxiproxy", "listen": "0.0.0.0:8472", "upstream": "client-2:8474"}]}}

networks:
  inside:
    internal: true
  # An internal network publishes no ports. This one does, and leads nowhere without masquerading.
  ports:
    driver_opts: {com.docker.network.bridge.enable_ip_masquerade: "false"}
