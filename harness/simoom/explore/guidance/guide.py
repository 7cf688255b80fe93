"""What a campaign asks of a guide, and the guide that follows the seeds."""

from simoom.explore.guidance.archive import Archive
from simoom.explore.recipe import Recipe
from simoom.explore.tasks import Rehearsal, Rehearse, Tried, TrySeed
from simoom.pool import Lost


class Guide:
    """This one is `--guide none`: a seed is its own recipe, whatever the others have reached."""

    archive: Archive | None = None

    def plan(self, seed: int) -> TrySeed | Rehearse | None:
        """The seed's run, or work that must come before it. None is to wait for a result."""
        return TrySeed(seed, Recipe(seed))

    def take_rehearsal(self, task: Rehearse, rehearsal: Rehearsal | Lost) -> None:
        """Only a guide that has asked for a rehearsal gets one."""

    def take_run(self, task: TrySeed, tried: Tried | Lost) -> None:
        """Called once for each seed, as its result arrives."""

    def finish(self) -> None:
        """No more results will come."""
