"""The objects of the cluster, in the form that Nomad's HTTP API gives them."""
