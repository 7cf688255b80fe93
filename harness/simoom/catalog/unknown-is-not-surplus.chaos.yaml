title: Scaling down stops a replacement and leaves its unknown original
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          count = 6
          update { max_parallel = 0 }
          disconnect { lost_after = "10m" }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
          }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - wait: {allocs: {status: running}, count: 6}
  - uncordon: client-2
  - remove_client: client-1
  - wait: {allocs: {node: client-2, status: running}, count: 6}
  # Nomad picks five of the ten allocs with those names, and one original among them is enough.
  - submit: {job: web, count: 1}
  - settle
  - expect: {runs: {job: web, alive: true}, count: 1, within: 5s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: no-duplicates, racy: true}
