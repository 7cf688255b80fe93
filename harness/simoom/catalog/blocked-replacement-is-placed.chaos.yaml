title: An unknown alloc whose replacement had to wait for room is replaced once there is some
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect { lost_after = "10m" }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
          }
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - cordon: client-2
  - submit: web
  - wait: {allocs: {job: web, status: running}, as: original}
  - remove_client: client-1
  - wait: {evals: {job: web, status: blocked}}
  - uncordon: client-2
  - expect: {runs: {job: web, alive: true}, within: 10s}
known:
  - {targets: ["nomad:1.11.3"], violates: converges}
