title: A job is updated while the leader can hear but is not heard
cluster: {servers: 3, clients: 1}
jobs:
  web: {file: web.nomad.hcl}
steps:
  - submit: web
  - wait: {nodes: {leader: true}, as: old}
  - partition: {node: old.node, mode: drop, direction: out}
  - wait: {nodes: {node: old.node, leader: false}}
  - submit: {job: web, env: {RELEASE: "2"}, wait: false}
  - heal
  - expect: {deployments: {job: web, status: successful}, count: 2, within: 90s}
