format: 1
title: Batch work that its own agent fenced while the server was down still gets done
cluster: {clients: 1}
jobs:
  report:
    spec: |
      job "report" {
        type = "batch"
        group "app" {
          disconnect { stop_on_client_after = "4s" }
          task "render" { driver = "raw_exec" }
        }
      }
    task: {runs_for: 12s}
steps:
  - submit: report
  - wait: {allocs: {job: report, status: running}, as: original}
  - stop_agent: server-1
  - wait: {runs: {alloc: original, alive: false}}
  - start_agent: server-1
known:
  - targets: ["nomad:1.9.7", "nomad:1.11.2", "nomad:1.11.3"]
    violates: converges
