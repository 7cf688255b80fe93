title: A lost system alloc is replaced on its own node when that returns
x-rows: [per-node, lost]
cluster: {clients: 1}
jobs:
  logs:
    spec: |
      job "logs" {
        type = "system"
        group "app" {
          update { max_parallel = 0 }
          task "daemon" { driver = "raw_exec" }
        }
      }
steps:
  - submit: logs
  - wait: {allocs: {job: logs, status: running}, as: original}
  - partition: client-1
  - wait: {allocs: {alloc: original, status: lost}}
  - heal
  - wait: {allocs: {alloc: original, status: complete}}
  - wait: {allocs: {job: logs, desired: run, status: running}}
