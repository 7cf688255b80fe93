title: A group that the new version lacks is stopped, and the other runs on
x-rows: [job-stopped, changed-in-place]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
        group "cache" {
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
  smaller:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {allocs: {status: running}, count: 2}
  - submit: smaller
  - wait: {allocs: {group: cache, status: complete}}
