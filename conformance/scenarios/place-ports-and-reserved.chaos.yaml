title: A taken port and reserved memory keep work out until there is room
x-rows: [static-port, room]
x-compare: [score]
cluster:
  clients:
    a: {memory: 2048, reserved: {cpu: 1000, memory: 1024}}
jobs:
  first:
    spec: |
      job "first" {
        group "app" {
          network {
            port "http" { static = 8080 }
          }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  second:
    spec: |
      job "second" {
        group "app" {
          network {
            port "http" { static = 8080 }
          }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
  big:
    spec: |
      job "big" {
        group "app" {
          count = 2
          update { max_parallel = 0 }
          task "main" {
            driver = "raw_exec"
            resources { memory = 700 }
          }
        }
      }
steps:
  - submit: first
  - submit: {job: second, wait: false}
  - wait: {evals: {job: second, status: blocked}}
  - submit: {job: big, wait: false}
  - wait: {evals: {job: big, status: blocked}}
  - stop_job: first
  - wait: {allocs: {job: second, status: running}}
