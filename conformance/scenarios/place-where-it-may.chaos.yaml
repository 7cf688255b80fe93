title: A system job runs on just the nodes that it allows
x-rows: [datacenters, pool, constraints, host-volume]
cluster:
  clients:
    a: {datacenter: east-1, class: ssd, meta: {rack: r1}}
    b: {datacenter: east-2, meta: {rack: r2}, host_volumes: [pgdata]}
    c: {datacenter: west, pool: storage, class: ssd, host_volumes: [pgdata]}
jobs:
  anywhere:
    spec: |
      job "anywhere" {
        type = "system"
        group "app" {
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  pattern:
    spec: |
      job "pattern" {
        type = "system"
        datacenters = ["*-2", "west"]
        group "app" {
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  storage:
    spec: |
      job "storage" {
        type = "system"
        node_pool = "storage"
        group "app" {
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  ssd:
    spec: |
      job "ssd" {
        type = "system"
        node_pool = "all"
        constraint {
          attribute = "${node.class}"
          value     = "ssd"
        }
        group "app" {
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  classed:
    spec: |
      job "classed" {
        type = "system"
        constraint {
          attribute = "${node.class}"
          operator  = "is_set"
        }
        group "app" {
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  rack:
    spec: |
      job "rack" {
        type = "system"
        node_pool = "all"
        constraint {
          attribute = "${meta.rack}"
          operator  = "!="
          value     = "r1"
        }
        group "app" {
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  volume:
    spec: |
      job "volume" {
        type = "system"
        node_pool = "all"
        group "app" {
          volume "data" {
            type   = "host"
            source = "pgdata"
          }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: anywhere
  - submit: pattern
  - submit: storage
  - submit: ssd
  - submit: classed
  - submit: rack
  - submit: volume
