title: Each key of a client decides where work goes, also after a change
cluster:
  heartbeat_grace: 30s
  clients:
    db:
      datacenter: 'east "${1'
      pool: storage
      class: ssd
      meta: {rack: "r1\n}", "true": "yes"}
      cpu: 8000
      memory: 512
      reserved: {cpu: 500, memory: 128}
      host_volumes: [pg.data]
      release: 1.9.7
jobs:
  db:
    spec: |
      job "db" {
        node_pool = "storage"
        constraint {
          attribute = "${node.class}"
          value     = "ssd"
        }
        constraint {
          attribute = "${meta.true}"
          value     = "yes"
        }
        group "pg" {
          count = 2
          update { min_healthy_time = "1s" }
          volume "data" {
            type   = "host"
            source = "pg.data"
          }
          network {
            port "sql" { static = 5432 }
          }
          task "server" {
            driver = "raw_exec"
            volume_mount {
              volume      = "data"
              destination = "/data"
            }
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: {job: db, wait: false}
  - expect: {runs: {job: db, node: db, alive: true}}
  - add_client: {name: spare, pool: storage, meta: {"true": "yes"}, host_volumes: [pg.data]}
  # The port is taken on the one, and the other is of no class.
  - expect: {runs: {job: db, alive: true}, count: 1, for: 1s}
  - stop_agent: spare
  - start_agent: {node: spare, set: {class: ssd}}
  - expect: {runs: {job: db, node: spare, alive: true}, within: 30s}
