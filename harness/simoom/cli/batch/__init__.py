"""Many runs for one command: what to run, running it side by side, and reporting it."""
