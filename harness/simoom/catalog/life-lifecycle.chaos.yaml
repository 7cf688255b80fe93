title: Lifecycle tasks start and stop in order around a leader
cluster: {clients: 1}
jobs:
  report:
    task:
      by_task:
        prepare: {runs_for: 2s}
        render: {runs_for: 4s}
        proxy: {runs_for: forever, ignores_stop: true}
        watch: {runs_for: forever}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          task "prepare" {
            driver = "raw_exec"
            lifecycle { hook = "prestart" }
          }
          task "proxy" {
            driver       = "raw_exec"
            kill_timeout = "3s"
            lifecycle {
              hook    = "prestart"
              sidecar = true
            }
          }
          task "render" {
            driver = "raw_exec"
            leader = true
          }
          task "watch" {
            driver         = "raw_exec"
            shutdown_delay = "3s"
          }
          task "tidy" {
            driver = "raw_exec"
            lifecycle { hook = "poststop" }
          }
        }
      }
steps:
  - never: {runs: {task: [prepare, render], alive: true}, min: 2}
  - never: {runs: {task: [proxy, tidy], alive: true}, min: 2}
  - submit: {job: report, wait: false}
  - expect: {runs: {task: [proxy, render, watch], alive: true}, count: 3}
  # The leader's end stops the other main task after its delay, and then the sidecar.
  - wait: {runs: {task: render, exit_code: 0}}
  - expect: {runs: {task: [watch, proxy], alive: true}, count: 2, within: 0s, for: 2s}
  - expect: {runs: {task: watch, alive: false}, within: 5s}
  # The sidecar ignores its signal, and is killed when kill_timeout is over.
  - expect: {runs: {task: proxy, alive: true}, within: 0s, for: 2s}
  - expect: {runs: {task: proxy, alive: false}, within: 5s}
  - expect: {allocs: {job: report, status: complete}}
  - expect: {runs: {task: tidy, exit_code: 0}, count: 1}
  - expect: {runs: {job: report}, count: 5}
