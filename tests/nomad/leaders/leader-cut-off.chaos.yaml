title: A job is updated while the leader is cut off
cluster: {servers: 3, clients: 1}
jobs:
  web: {file: web.nomad.hcl}
steps:
  - submit: web
  - wait: {nodes: {leader: true}, as: old}
  - partition: old.node
  - wait: {nodes: {node: old.node, leader: false}}
  - submit: {job: web, env: {RELEASE: "2"}, wait: false}
  - heal
  - expect: {deployments: {job: web, status: successful}, count: 2, within: 90s}
