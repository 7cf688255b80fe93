title: A sysbatch job that was stopped before it finished runs when it is submitted again
cluster: {clients: 1}
jobs:
  cleanup:
    task: {runs_for: forever}
    spec: |
      job "cleanup" {
        type = "sysbatch"
        group "work" {
          task "step" { driver = "raw_exec" }
        }
      }
steps:
  - submit: cleanup
  - stop_job: cleanup
  - wait: {allocs: {job: cleanup, status: complete}}
  - submit: {job: cleanup, wait: false}
  - expect: {runs: {job: cleanup, alive: true}, within: 10s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: converges}
