"""What runs inside a node's container besides the scheduler."""
