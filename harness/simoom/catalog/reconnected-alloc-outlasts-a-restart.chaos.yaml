title: An agent that is killed after a reconnect still owns the tasks that it kept
cluster: {clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        group "app" {
          disconnect {
            lost_after = "10m"
            replace    = false
          }
          update { max_parallel = 0 }
          task "server" { driver = "raw_exec" }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - partition: client-1
  - wait: {allocs: {job: web, status: unknown}}
  # It comes back in a restart delay. Coming back as `running` did not show the bug.
  - kill_task: original
  - heal
  - wait: {allocs: {job: web, status: pending}}
  - wait: {allocs: {job: web, status: running}}
  - sleep: 1s
  - kill_agent: client-1
  - start_agent: client-1
  - sleep: 2s
  - stop_job: web
  - expect: {runs: {job: web, alive: true}, count: 0, within: 10s}
known:
  - {targets: ["nomad:1.9.7", "nomad:1.11.3"], violates: no-leaks}
