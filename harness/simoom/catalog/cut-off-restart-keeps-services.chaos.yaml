title: An agent that restarts out of the servers' reach leaves tasks with services running
source: https://github.com/hashicorp/nomad/issues/26079
cluster: {clients: 1, heartbeat_grace: 1m}
jobs:
  web:
    keep: [service]
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          service {
            name     = "web"
            provider = "nomad"
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - sleep: 1s
  - partition: {node: client-1, mode: refuse}
  - restart_agent: client-1
  - expect: {runs: {alloc: original, alive: true}, within: 0s, for: 20s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: no-needless-stop}
