title: Batch work that ends while its client's disk is full does not run again after a restart
cluster: {clients: 1, heartbeat_grace: 30s}
jobs:
  report:
    task: {runs_for: 6s}
    spec: |
      job "report" {
        type = "batch"
        group "work" {
          task "build" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: report
  - wait: {allocs: {job: report, status: running}, as: original}
  - fill_disk: client-1
  - expect: {runs: {alloc: original, alive: true}, within: 0s}
  - wait: {runs: {alloc: original, exit_code: 0}}
  - expect: {allocs: {alloc: original, status: complete}}
  # The state DB still says that the task runs. Room is made only once the agent is gone.
  - kill_agent: client-1
  - free_disk: client-1
  - start_agent: client-1
  - expect: {runs: {job: report}, count: 1, within: 0s, for: 10s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: no-reruns}
