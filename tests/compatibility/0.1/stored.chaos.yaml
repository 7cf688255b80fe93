format: 1
title: Every kind of step and record
source: https://github.com/hashicorp/nomad/issues/15144
cluster: {clients: 2, cpu: 2000, memory: 2048, heartbeat: 1s, heartbeat_grace: 2s}
jobs:
  web:
    spec: |
      variable "away" { default = "1m" }
      job "web" {
        group "app" {
          disconnect { lost_after = var.away }
          restart { delay = "1s" }
          reschedule {
            delay          = "5s"
            delay_function = "constant"
            unlimited      = true
          }
          update {
            canary           = 1
            min_healthy_time = "1s"
          }
          task "server" { driver = "raw_exec" }
        }
      }
    vars: {away: 10m}
    translate: false
  report:
    spec: '{"Job": {"ID": "report", "Type": "batch", "TaskGroups": [{"Name": "work", "Tasks": [{"Name": "build", "Driver": "exec"}]}]}}'
    task:
      runs_for: 2s
      exit_code: 0
      ignores_stop: true
      by_node: {client-2: {runs_for: 1s}}
      by_task: {build: {ignores_stop: false}}
steps:
  - never: {runs: {job: web, alive: true}, min: 4}
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - power_off: original.node
  - wait: {allocs: {replaces: original, status: running}, within: 30s}
  - power_on: original.node
  - settle: {quiet: 5s, horizon: 60s, within: 5m}
  - submit: {job: web, count: 1, env: {RELEASE: "2"}}
  - promote: web
  - submit: {job: report, wait: false}
  - settle
  - wait: {runs: {job: web, alive: true}, count: 1, as: current}
  - kill_task: current
  - settle
  - kill_executor: current
  - stop_alloc: current
  - evaluate: web
  - together:
      - [{latency: {node: client-1, delay: 50ms, jitter: 10ms}}, {throttle: {node: client-1, rate: 512}}]
      - [{partition: {node: client-2, mode: drop, direction: out}}, {sleep: 200ms}, {heal: client-2}]
  - reset_connections: client-1
  - heal
  - repeat: {times: 2, steps: [{pause: client-1}, {resume: client-1}]}
  - settle
  - gc: client-1
  - save_state: client-1
  - stop_agent: client-1
  - corrupt_state: {node: client-1, how: garbage}
  - start_agent: {node: client-1, defects: []}
  - add_client: client-3
  - kill_agent: client-3
  - wipe: {node: client-3, what: data-dir}
  - remove_client: client-3
  - restart_agent: server-1
  - reboot: {node: client-2, down_for: 500ms}
  - cordon: client-1
  - drain: {node: client-1, deadline: 10s}
  - uncordon: client-1
  - kill_agent: {node: client-2, at: after-task-exit, skip: 9}
  - stop_job: {job: web, purge: true}
  - gc: server-1
  - expect: {runs: {job: web, alive: true}, count: 0, for: 2s}
skip_checks: {lean-restart: to show the key}
known:
  - {defects: [reconnect-by-score-only], violates: [reconnect-choice]}
  - {targets: ["nomad:>=1.6.3,<1.7.7"], violates: expect, racy: true}
