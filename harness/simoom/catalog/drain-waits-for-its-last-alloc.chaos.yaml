title: A drain with no room elsewhere is not complete while its alloc still runs
source: https://github.com/hashicorp/nomad/issues/16117
jobs:
  web:
    spec: |
      job "web" {
        datacenters = ["dc1"]
        group "app" {
          update { min_healthy_time = "1s" }
          task "server" {
            shutdown_delay = "15s"
            driver         = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - drain: client-1
  - wait: {allocs: {alloc: original, desired: stop}}
  - expect: {nodes: {node: client-1, draining: true}, within: 0s, for: 8s}
  - uncordon: client-2
known:
  - {targets: ["nomad:1.5.0"], violates: drain-policy}
