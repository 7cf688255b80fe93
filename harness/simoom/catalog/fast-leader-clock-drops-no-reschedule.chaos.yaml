title: Failed allocs are rescheduled although the leader's clock is ahead of its followers'
cluster: {servers: 3, clients: 1}
# It takes a follower's scheduler, which most evals get. So there are three jobs.
jobs:
  a:
    vars: {name: a}
    spec: &spec |
      variable "name" {}
      job "web" {
        id = var.name
        group "app" {
          count = 4
          update { max_parallel = 0 }
          restart { attempts = 0 }
          reschedule {
            delay          = "20s"
            delay_function = "constant"
          }
          task "server" { driver = "raw_exec" }
        }
      }
  b: {vars: {name: b}, spec: *spec}
  c: {vars: {name: c}, spec: *spec}
steps:
  - submit: a
  - submit: b
  - submit: c
  - repeat:  # Each failure gets a delayed eval of its own.
      times: 3
      steps:
        - together:
            - [wait: {runs: {job: a, alive: true}, as: x}, kill_task: x]
            - [wait: {runs: {job: b, alive: true}, as: y}, kill_task: y]
            - [wait: {runs: {job: c, alive: true}, as: z}, kill_task: z]
        - sleep: 1500ms
  - shift_clock: {node: leader, by: 45s}
  - wait: {runs: {job: a, alive: true}, as: last}
  - kill_task: last  # Its eval makes the leader look at the others, which are all due at once.
  - expect: {runs: {alive: true}, count: 12, within: 45s}
known:
  - {targets: ["nomad:1.11.3"], violates: converges, racy: true}
