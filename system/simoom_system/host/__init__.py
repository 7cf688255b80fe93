"""What the server and the agent need from a machine, and the real one."""
