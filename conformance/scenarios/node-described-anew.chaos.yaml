title: When a client restarts with another description, services stay, and waiting work comes
x-rows: [datacenters, constraints, per-node]
cluster:
  heartbeat_grace: 30s  # The restart must not cost the node its allocs.
  clients:
    a: {datacenter: east, meta: {rack: r1}}
jobs:
  stays:
    spec: |
      job "stays" {
        datacenters = ["east"]
        constraint {
          attribute = "${meta.rack}"
          value     = "r1"
        }
        group "app" {
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  of-east:
    spec: |
      job "of-east" {
        type = "system"
        datacenters = ["east"]
        group "app" {
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  of-rack:
    spec: |
      job "of-rack" {
        type = "system"
        constraint {
          attribute = "${meta.rack}"
          value     = "r1"
        }
        group "app" {
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  of-west:
    spec: |
      job "of-west" {
        type = "system"
        datacenters = ["west"]
        group "app" {
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  waits:
    spec: |
      job "waits" {
        datacenters = ["west"]
        group "app" {
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: stays
  - submit: of-east
  - submit: of-rack
  - submit: {job: of-west, wait: false}
  - submit: {job: waits, wait: false}
  - stop_agent: a
  - start_agent: {node: a, set: {datacenter: west, meta: {rack: r2}}}
  - wait: {allocs: {job: waits, status: running}}
x-deliberate:
  why: A system job should run only on the nodes that it asks for.
  names:
    of-east.app[0] on a:
      reference: v0 stop/complete runs=1
      nomad: v0 run/running runs=1
    of-rack.app[0] on a:
      reference: v0 stop/complete runs=1
      nomad: v0 run/running runs=1
