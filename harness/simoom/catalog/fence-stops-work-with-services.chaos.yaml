title: A cut-off agent stops an alloc that has a service once stop_on_client_after has passed
# Promised by https://developer.hashicorp.com/nomad/docs/job-specification/disconnect.
jobs:
  web:
    keep: [service]
    spec: |
      job "web" {
        group "app" {
          disconnect { stop_on_client_after = "3s" }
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
  - wait: {services: {alloc: original}}
  - partition: original.node
  - wait: {runs: {job: web}, count: 2}
  - expect: {runs: {alloc: original, alive: true}, count: 0, within: 0s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: no-duplicates}
