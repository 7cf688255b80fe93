title: A drain ends when an alloc that was already stopping has ended
cluster: {clients: 1}
jobs:
  web:
    task: {stops_after: 3s}
    spec: |
      job "web" {
        group "app" {
          update { min_healthy_time = "1s" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - stop_job: web
  - wait: {allocs: {job: web, desired: stop, status: running}}
  - drain: client-1
  - wait: {allocs: {job: web, status: complete}}
  - expect: {nodes: {draining: false}, within: 10s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: drain-policy}
