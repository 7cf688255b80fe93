"""The losses in words, for the terminal and for pages alike."""

from collections import Counter

from simoom.losses.report import WORST_FIRST, Loss, OfGroup, Report, Room

HEADINGS = ("lost", "verdict", "stranded", "evicted", "room left")


def job_label(namespace: str | None, job: str) -> str:
    return job if namespace in (None, "default") else f"{namespace}/{job}"


def group_label(of: OfGroup) -> str:
    return f"{job_label(of.namespace, of.job)}.{of.group}"


def label(loss: Loss) -> str:
    if loss.by == "node":
        return loss.value
    return f"{loss.by} {loss.value} ({_counted(len(loss.lost), 'node')})"


def headline(report: Report) -> str:
    verdicts = Counter(loss.verdict for loss in report.losses)
    runs = sum(loss.same_as is None for loss in report.losses)
    said = f"Work is stranded in {verdicts['violation']} of {_counted(len(report.losses), 'loss')}"
    if verdicts["inconclusive"]:
        said += f", and may be in {verdicts['inconclusive']} more"
    if runs < len(report.losses):
        said += f". Some are alike, so it took {_counted(runs, 'run')}"
    return f"{said}."


def rows(report: Report) -> list[tuple[str, ...]]:
    """Returns a row under `HEADINGS` for each loss, the worst first."""

    def rank(loss: Loss) -> tuple[int, int, int]:
        missing = sum(each.missing for each in loss.stranded)
        return WORST_FIRST.index(loss.verdict), -missing, -len(loss.evicted)

    return [_row(loss) for loss in sorted(report.losses, key=rank)]


def _row(loss: Loss) -> tuple[str, ...]:
    is_luck = 0 < loss.tries_stranding < loss.tries
    stranded = [f"{each.missing} of {group_label(each)}: {each.why}" for each in loss.stranded]
    stranded += (f"{group_label(each)} moves only if {each.only_if}" for each in loss.doubts)
    stranded += (f"{group_label(each)} cannot launch: {each.why}" for each in loss.cannot_launch)
    evicted = [f"{each.count} of {group_label(each)}, by {each.by}" for each in loss.evicted]
    rooms = [f"{pool}: " * (len(loss.room) > 1) + _free(room) for pool, room in loss.room.items()]
    return (
        label(loss),
        loss.verdict + f" in {loss.tries_stranding} of {loss.tries} tries" * is_luck,
        "\n".join(stranded) or "-",
        "\n".join(evicted) or "-",
        "\n".join(rooms),
    )


def _free(room: Room) -> str:
    if not (room.cpu and room.memory):
        return "none"
    return (
        f"{room.free_cpu:,} MHz ({room.free_cpu / room.cpu:.0%}), "
        f"{room.free_memory:,} MB ({room.free_memory / room.memory:.0%})"
    )


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"
