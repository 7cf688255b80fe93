title: Affinities of a job, a group and a task add up, and a miss counts as 0
x-rows: [affinity]
x-compare: [node, score]
cluster:
  clients:
    a: {datacenter: west, memory: 1024}
    b: {memory: 2048}
    c: {class: ssd}
    d: {meta: {rack: r1}, memory: 3072}
jobs:
  web:
    spec: |
      job "web" {
        affinity {
          attribute = "${node.class}"
          value     = "ssd"
        }
        group "app" {
          count = 6
          affinity {
            attribute = "${node.datacenter}"
            value     = "west"
            weight    = -30
          }
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            affinity {
              attribute = "${meta.rack}"
              value     = "r1"
              weight    = 20
            }
          }
        }
      }
steps:
  - submit: web
