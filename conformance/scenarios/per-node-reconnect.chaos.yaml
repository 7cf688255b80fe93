title: A system alloc is unknown during a glitch, and then carries on
x-rows: [per-node, disconnected, back-from-unknown]
cluster: {clients: 1}
jobs:
  logs:
    spec: |
      job "logs" {
        type = "system"
        group "app" {
          update { max_parallel = 0 }
          disconnect { lost_after = "10m" }
          task "daemon" { driver = "raw_exec" }
        }
      }
steps:
  - submit: logs
  - wait: {allocs: {job: logs, status: running}, as: original}
  - partition: client-1
  - wait: {allocs: {alloc: original, status: unknown}}
  - heal
  - wait: {allocs: {alloc: original, status: running}}
