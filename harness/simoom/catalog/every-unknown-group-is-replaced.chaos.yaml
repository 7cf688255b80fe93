title: Each group of a job is replaced when their node disconnects
jobs:
  shop:
    spec: |
      job "shop" {
        reschedule { delay = "5s" }
        update { max_parallel = 0 }
        group "web" {
          disconnect { lost_after = "10m" }
          task "server" { driver = "raw_exec" }
        }
        group "api" {
          disconnect { lost_after = "10m" }
          task "server" { driver = "raw_exec" }
        }
        group "db" {
          disconnect { lost_after = "10m" }
          task "server" { driver = "raw_exec" }
        }
        group "cache" {
          disconnect { lost_after = "10m" }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: shop
  - uncordon: client-2
  - remove_client: client-1
  - wait: {allocs: {status: unknown}, count: 4}
  - expect: {allocs: {node: client-2, status: running}, count: 4, within: 25s}
known:
  # The bug of blocked-replacement-is-placed.
  - {targets: ["nomad:1.11.3"], violates: converges}
