format: 1
title: Every kind of step and record
source: https://github.com/hashicorp/nomad/issues/15144
cluster:
  servers: 3
  cpu: 2000
  memory: 2048
  heartbeat: 1s
  heartbeat_grace: 2s
  clients:
    client: {count: 2, meta: {rack: r1}}
    db-1:
      datacenter: east
      pool: storage
      class: ssd
      cpu: 8000
      memory: 16384
      reserved: {cpu: 500, memory: 1024}
      host_volumes: [pgdata]
      attributes: {kernel.name: linux}
      drivers: [docker]
requirements: {max_outage: 1h, max_twice: 1h, start_time: 1s}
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
    spec: '{"Job": {"ID": "report", "Type": "batch", "TaskGroups": [{"Name": "work", "Tasks": [{"Name": "build", "Driver": "raw_exec"}]}]}}'
    task:
      runs_for: 2s
      exit_code: 0
      ignores_stop: true
      by_node: {client-2: {runs_for: 1s}}
      by_task: {build: {ignores_stop: false}}
  nightly:
    spec: |
      job "nightly" {
        type = "batch"
        periodic { cron = "0 0 29 2 *" }
        group "work" {
          task "build" { driver = "raw_exec" }
        }
      }
    keep: [periodic]
    task: {stops_after: 1s, fails_to_start: false}
  render:
    spec: |
      job "render" {
        type = "batch"
        parameterized { meta_optional = ["page"] }
        group "work" {
          task "build" { driver = "raw_exec" }
        }
      }
steps:
  - never: {runs: {job: web, alive: true}, min: 6}
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - power_off: original.node
  - wait: {allocs: {replaces: original, status: running}, within: 30s}
  - power_on: original.node
  - settle: {quiet: 5s, horizon: 60s, within: 5m}
  - submit: {job: web, count: 1, env: {RELEASE: "2"}}
  - pause_deployment: web
  - resume_deployment: web
  - wait: {allocs: {job: web, canary: true, healthy: true}}
  - promote: web
  - submit: {job: report, wait: false}
  - settle
  - wait: {runs: {job: web, alive: true}, count: 1, as: current}
  - restart_alloc: {alloc: current, task: server}
  - wait: {tasks: {alloc: current, state: running, restarts: 1}}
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
  - kill_agent: {node: client-2, at: after-task-exit, skip: 99}
  - submit: nightly
  - launch: nightly
  - submit: {job: render, via: follower}
  - dispatch: {job: render, token: once, at_once: 2, meta: {page: "1"}}
  - wait: {jobs: {job: render, child: true, status: dead}}
  - save_snapshot: before
  - scale: {job: web, group: app, count: 2}
  - revert: {job: web, version: 0}
  - fail_deployment: web
  - restore_snapshot: before
  - api: {method: GET, path: "/v1/job/${web}", status: 200}
  - wait: {nodes: {leader: true}, as: old}
  - partition: {node: leader, from: [follower], only: rpc, opened_by: peer}
  - shift_clock: {node: old.node, by: -1h}
  - fill_disk: db-1
  - free_disk: db-1
  - heal
  - stop_agent: {node: db-1, within: 1m}
  - start_agent: {node: db-1, set: {meta: {rack: r2}}}
  - settle
  - stop_job: {job: web, purge: true}
  - gc: server-1
  - expect: {runs: {job: web, alive: true}, count: 0, for: 2s}
skip_checks: {lean-restart: to show the key}
known:
  - {defects: [reconnect-by-score-only], violates: [reconnect-choice]}
  - {targets: ["nomad:>=1.6.3,<1.7.7"], violates: expect, racy: true}
