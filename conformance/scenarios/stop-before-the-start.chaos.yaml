title: Whether the poststop task runs when an alloc is stopped before its main task has started
x-rows: [job-stopped]
cluster: {clients: 1, heartbeat_grace: 30s}
jobs:
  preparing:
    task: {by_task: {prepare: {runs_for: forever}}}
    spec: |
      job "preparing" {
        group "app" {
          update { max_parallel = 0 }
          task "prepare" {
            driver = "raw_exec"
            lifecycle { hook = "prestart" }
          }
          task "main" { driver = "raw_exec" }
          task "tidy" {
            driver = "raw_exec"
            lifecycle { hook = "poststop" }
          }
        }
      }
  queued:
    task: {by_task: {main: {ignores_stop: true}}}
    spec: |
      job "queued" {
        group "app" {
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
          task "tidy" {
            driver = "raw_exec"
            lifecycle { hook = "poststop" }
          }
        }
      }
  unseen:
    spec: |
      job "unseen" {
        group "app" {
          update { max_parallel = 0 }
          task "main" { driver = "raw_exec" }
          task "tidy" {
            driver = "raw_exec"
            lifecycle { hook = "poststop" }
          }
        }
      }
steps:
  - submit: {job: preparing, wait: false}
  - wait: {runs: {job: preparing, alive: true}}
  - stop_job: preparing
  # The new alloc waits on its client for the old one to end.
  - submit: queued
  - submit: {job: queued, env: {RELEASE: "2"}, wait: false}
  - wait: {allocs: {job: queued, version: 1}}
  - sleep: 2s
  - stop_job: queued
  - settle
  # The agent first hears of this alloc when it has already been stopped.
  - stop_agent: client-1
  - submit: {job: unseen, wait: false}
  - wait: {allocs: {job: unseen}}
  - stop_job: unseen
  - wait: {allocs: {job: unseen, desired: stop}}
  - start_agent: client-1
  - sleep: 5s
x-deliberate:
  why: Nomad tries the poststop task too, which fails because the alloc has no directory.
  names:
    unseen.app[0]:
      reference: v0 stop/complete runs=1
      nomad: v0 stop/failed runs=0
