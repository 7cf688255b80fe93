title: Restarting an agent on a healthy network does not trip stop_on_client_after
source: https://github.com/hashicorp/nomad/pull/8099
cluster: {clients: 1, heartbeat_grace: 30s}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { stop_on_client_after = "1m" }
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - restart_agent: client-1
  - expect: {runs: {alloc: original, alive: true}, within: 0s, for: 10s}
known:
  - defects: [startup-grace-inverted]
    violates: no-needless-stop
