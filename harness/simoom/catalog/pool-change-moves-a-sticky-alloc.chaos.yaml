title: An alloc with a migrating disk moves when only its job's node pool changes
source: https://github.com/hashicorp/nomad/issues/26600
cluster:
  clients:
    old: {pool: blue}
    new: {pool: green}
jobs:
  blue:
    keep: [ephemeral_disk]
    spec: |
      job "web" {
        node_pool = "blue"
        group "app" {
          ephemeral_disk { migrate = true }
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
  green:
    keep: [ephemeral_disk]
    spec: |
      job "web" {
        node_pool = "green"
        group "app" {
          ephemeral_disk { migrate = true }
          update { min_healthy_time = "1s" }
          task "server" {
            driver = "raw_exec"
            resources { memory = 32 }
          }
        }
      }
steps:
  - submit: blue
  - wait: {runs: {pool: blue, alive: true}}
  - submit: green
  - expect: {runs: {pool: green, alive: true}, within: 20s}
known:
  - {targets: ["nomad:1.9.7"], violates: placement}
