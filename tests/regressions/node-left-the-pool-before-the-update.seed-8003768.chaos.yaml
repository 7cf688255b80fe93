title: No update in place is owed on a node that has left the job's pool
format: 1
cluster:
  clients:
    client-1:
      datacenter: east
      meta: {rack: r1}
      host_volumes: [logs]
      attributes: {kernel.name: windows}
      drivers: [docker]
    client-2: {datacenter: west, class: ssd, meta: {rack: r2}, host_volumes: [pgdata, logs]}
    client-3:
      datacenter: east
      pool: storage
      class: ssd
      meta: {rack: r1}
      host_volumes: [pgdata]
  heartbeat: 30s
  heartbeat_grace: 30s
jobs:
  picky1:
    spec: |
      job "picky1" {
        update { max_parallel = 0 }
        group "app" {
          count = 2
          task "app" {
            driver = "raw_exec"
            resources {
              cpu    = 50
              memory = 50
            }
          }
        }
      }
  picky2:
    spec: |
      job "picky2" {
        type        = "system"
        datacenters = ["west"]
        group "app" {
          task "app" {
            driver = "raw_exec"
            resources {
              cpu    = 50
              memory = 50
            }
          }
        }
      }
  picky3:
    spec: |
      job "picky3" {
        type      = "system"
        node_pool = "all"
        group "app" {
          constraint {
            attribute = "${node.pool}"
            value     = "storage"
          }
          task "app" {
            driver = "raw_exec"
            resources {
              cpu    = 50
              memory = 50
            }
          }
        }
      }
  picky4:
    spec: |
      job "picky4" {
        type      = "system"
        node_pool = "all"
        group "app" {
          task "app" {
            driver = "raw_exec"
            resources {
              cpu    = 50
              memory = 50
            }
          }
          volume "pgdata" {
            type   = "host"
            source = "pgdata"
          }
        }
      }
  picky5:
    spec: |
      job "picky5" {
        type = "batch"
        group "app" {
          count = 2
          task "app" {
            driver = "raw_exec"
            resources {
              cpu    = 50
              memory = 50
            }
          }
          volume "pgdata" {
            type   = "host"
            source = "pgdata"
          }
          volume "logs" {
            type   = "host"
            source = "logs"
          }
        }
      }
  picky1-v1:
    spec: |
      job "picky1" {
        update { max_parallel = 0 }
        group "app" {
          count = 2
          constraint {
            attribute = "${meta.rack}"
            operator  = ">="
            value     = "r2"
          }
          task "app" {
            driver = "raw_exec"
            resources {
              cpu    = 50
              memory = 50
            }
          }
        }
      }
  picky2-v1:
    spec: |
      job "picky2" {
        type        = "system"
        datacenters = ["west"]
        group "app" {
          task "app" {
            driver = "raw_exec"
            resources {
              cpu    = 50
              memory = 50
            }
          }
        }
      }
  racked:
    spec: |
      job "racked" {
        node_pool = "all"
        update { max_parallel = 0 }
        constraint {
          attribute = "${meta.rack}"
          operator  = "distinct_property"
        }
        group "app" {
          count = 3
          task "app" {
            driver = "raw_exec"
            resources {
              cpu    = 50
              memory = 50
            }
          }
        }
      }
steps:
  - submit: {job: picky1, wait: false}
  - submit: {job: picky2, wait: false}
  - submit: {job: picky3, wait: false}
  - submit: {job: picky4, wait: false}
  - submit: {job: picky5, wait: false}
  - submit: {job: racked, wait: false}
  - settle: {quiet: 45s, within: 15m}
  - reboot: server-1
  - stop_agent: client-1
  - start_agent: {node: client-1, set: {reserved: {memory: 4000}}}
  - settle: {quiet: 45s, within: 15m}
  - stop_agent: client-2
  - start_agent: {node: client-2, set: {pool: storage}}
  - settle: {quiet: 45s, within: 15m}
  - add_client: {name: client-4, datacenter: west, class: ssd, meta: {rack: r3}, pool: storage}
  - settle: {quiet: 45s, within: 15m}
  - submit: {job: picky1-v1, wait: false}
  - submit: {job: picky2-v1, wait: false}
  - settle: {quiet: 45s, within: 15m}
  - wait: {runs: {job: picky4}, as: alloc1}
  - kill_agent: alloc1.node
  - sleep: 2m9s
