title: After a snapshot is restored into new servers, the work of a node that has gone is replaced
source: https://github.com/hashicorp/nomad/issues/16640
cluster: {servers: 3, clients: 1}
jobs:
  web:
    spec: |
      job "web" {
        datacenters = ["dc1"]
        group "app" {
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: web
  - wait: {runs: {job: web, alive: true}, as: original}
  - save_snapshot
  - remove_client: original.node
  # New servers lack the old ones' keyring.
  - together: [kill_agent: server-1, kill_agent: server-2, kill_agent: server-3]
  - wipe: {node: server-1, what: data-dir}
  - wipe: {node: server-2, what: data-dir}
  - wipe: {node: server-3, what: data-dir}
  - together: [start_agent: server-1, start_agent: server-2, start_agent: server-3]
  - wait: {nodes: {leader: true}}
  - restore_snapshot
  - add_client: fresh
  - never: {evals: {job: web, status: failed}}
  - expect: {runs: {job: web, alive: true}, count: 1, within: 90s}
known:
  # The cluster does not settle afterwards, so such a run takes several minutes.
  - {targets: ["nomad:1.5.6"], violates: [converges, disconnect-policy]}
