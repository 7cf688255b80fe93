"""Following what the server says, through Nomad's HTTP API, and turning it into records."""
