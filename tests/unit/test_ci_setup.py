import subprocess
from pathlib import Path

SETUP = Path(__file__).parents[2] / ".ci" / "setup"


def test_a_failed_setup_leaves_the_calling_shell_alive_and_as_it_was(tmp_path):
    script = """
        state() { pwd; set +o; shopt; trap; }
        before=$(state)
        source "$1" latest
        echo "status $?"
        [[ $(state) == "$before" ]] && echo unchanged
    """
    shell = subprocess.run(
        ["bash", "-c", script, "bash", SETUP], cwd=tmp_path, capture_output=True, text=True
    )
    assert shell.stdout.splitlines() == ["status 2", "unchanged"]
    assert "'latest' is not a Nomad release" in shell.stderr
