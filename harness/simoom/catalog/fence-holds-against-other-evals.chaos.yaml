title: Another evaluation does not cut the stop_on_client_after wait short
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { stop_on_client_after = "20s" }
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - partition: original.node
  - wait: {allocs: {alloc: original, status: lost}}
  # Any evaluation will do, such as one for a deployment's progress.
  - evaluate: web
  - wait: {runs: {job: web}, count: 2}
  - sleep: 2s  # So that the overlap is beyond doubt.
known:
  - targets: ["nomad:1.5.6", "nomad:1.7.7", "nomad:1.9.7", "nomad:1.11.2", "nomad:1.11.3"]
    violates: no-duplicates
