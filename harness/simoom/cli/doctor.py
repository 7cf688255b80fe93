"""`simoom doctor`."""

from simoom.cli import options
from simoom.cli.exits import NO_VERDICT, OK
from simoom.cli.output import show, show_json


def doctor(as_json: options.Json = False) -> int:
    """Say whether this machine can run the container targets."""
    from simoom.targets.docker.doctor import examine

    diagnoses = examine()
    width = max(len(diagnosis.name) for diagnosis in diagnoses)
    for diagnosis in diagnoses:
        name, ok, detail = diagnosis.name, diagnosis.ok, diagnosis.detail
        if as_json:
            show_json({"name": name, "ok": ok, "detail": detail})
        else:
            show(f"{'ok' if ok else 'FAIL':4}  {name:{width}}  {detail}")
    return OK if all(diagnosis.ok for diagnosis in diagnoses) else NO_VERDICT
