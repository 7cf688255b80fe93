title: distinct_property leaves out a node that lacks the property
x-rows: [constraints]
x-compare: [node]
cluster:
  clients:
    a: {meta: {rack: r1}, memory: 2048}
    b: {meta: {rack: r1}}
    c: {meta: {rack: r2}, memory: 3072}
    d: {}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 3
          constraint { distinct_property = "${meta.rack}" }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
