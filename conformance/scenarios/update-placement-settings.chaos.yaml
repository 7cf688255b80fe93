title: A new port or volume replaces an alloc, and a new preference or datacenter does not
x-rows: [changed-tasks, changed-in-place]
cluster:
  clients:
    a: {host_volumes: [one, two]}
jobs:
  port:
    spec: |
      job "port" {
        group "app" {
          network {
            port "http" { static = 8080 }
          }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  port-2:
    spec: |
      job "port" {
        group "app" {
          network {
            port "http" { static = 8081 }
          }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  volume:
    spec: |
      job "volume" {
        group "app" {
          volume "data" {
            type   = "host"
            source = "one"
          }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  volume-2:
    spec: |
      job "volume" {
        group "app" {
          volume "data" {
            type   = "host"
            source = "two"
          }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  soft:
    spec: |
      job "soft" {
        group "app" {
          affinity {
            attribute = "${node.class}"
            value     = "ssd"
            weight    = 10
          }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  soft-2:
    spec: |
      job "soft" {
        datacenters = ["dc1", "dc2"]
        node_pool   = "all"
        group "app" {
          affinity {
            attribute = "${node.class}"
            value     = "ssd"
            weight    = 20
          }
          spread { attribute = "${node.datacenter}" }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: port
  - submit: volume
  - submit: soft
  - submit: port-2
  - submit: volume-2
  - submit: soft-2
