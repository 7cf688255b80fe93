title: An alloc that is told to stop on a dead node ends as lost
x-rows: [job-stopped]
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: original}
  - remove_client: client-1
  - stop_job: web
  - wait: {nodes: {node: client-1, status: down}}
