title: Spreads with targets count by their weights, and the rest share what is left
x-rows: [spread]
x-compare: [node, score]
cluster:
  clients:
    a: {datacenter: east, memory: 2048, meta: {rack: r1}}
    b: {datacenter: east, memory: 2560, meta: {rack: r2}}
    c: {datacenter: west, memory: 3072, meta: {rack: r2}}
    d: {datacenter: north}
jobs:
  web:
    spec: |
      job "web" {
        spread {
          attribute = "${node.datacenter}"
          weight    = 80
          target "west" { percent = 50 }
          target "north" { percent = 0 }
        }
        group "app" {
          count = 7
          spread {
            attribute = "${meta.rack}"
            weight    = 20
            target "r1" { percent = 100 }
          }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  db:
    spec: |
      job "db" {
        group "app" {
          count = 4
          spread {
            attribute = "${node.datacenter}"
            target "north" { percent = 70 }
            target "east" { percent = 30 }
          }
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 100 }
          }
        }
      }
steps:
  - submit: web
  - submit: db
