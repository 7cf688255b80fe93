"""What the browser tests share. Playwright holds the event loop, so runs go in other processes."""

import json
import os
import subprocess
import sys
from pathlib import Path

LONG_NAME = "payments-frontend-europe-west-production-blue"
IDLE = f"""
cluster: {{clients: 3}}
jobs:
  web:
    spec: |
      job "{LONG_NAME}" {{
        group "app" {{
          disconnect {{ lost_after = "2h" }}
          update {{ min_healthy_time = "1s" }}
          reschedule {{ delay = "5s" }}
          task "server" {{ driver = "raw_exec" }}
        }}
      }}
  cache:
    spec: |
      job "cache" {{
        type = "system"
        group "app" {{
          disconnect {{ lost_after = "2h" }}
          update {{ min_healthy_time = "1s" }}
          task "server" {{ driver = "raw_exec" }}
        }}
      }}
steps:
  - submit: cache
  - submit: web
  - wait: {{runs: {{job: web, alive: true}}, as: original}}
  - power_off: original.node
  - wait: {{allocs: {{replaces: original, status: running}}}}
  - sleep: 30m
  - power_on: original.node
  - settle
"""


def run(folder, *arguments, exit_code):
    """Runs a Python module there, and returns what it printed."""
    command = [sys.executable, "-m", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == exit_code, done.stdout + done.stderr
    return done.stdout


def paste(folder, command):
    """As a user would into a shell."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path}
    return subprocess.run(
        ["bash", "-c", command], cwd=folder, env=environment, capture_output=True, text=True
    )


def records_of(folder, kind):
    records = map(json.loads, (folder / "history.jsonl").read_text().splitlines())
    return [record for record in records if record["type"] == kind]


def violations_of(folder):
    stored = json.loads((folder / "verdict.json").read_text())
    return [found["finding"] for found in stored["judgement"]["violations"]]


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
