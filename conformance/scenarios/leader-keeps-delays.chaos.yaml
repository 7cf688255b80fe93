title: A new leader lets lost_after run out, and replaces the alloc
x-rows: [new-leader, unknown-expired]
cluster: {servers: 3}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect {
            lost_after = "15s"
          }
          reschedule {
            attempts  = 0
            unlimited = false
          }
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - uncordon: client-2
  - remove_client: client-1
  - wait: {allocs: {job: web, status: unknown}}
  - kill_agent: leader
  - wait: {allocs: {job: web, status: lost}}
  - wait: {allocs: {node: client-2, status: running}}
