"""The ways in which Simoom declines or fails. Each message is for the user, and stands alone."""


class SimoomError(Exception):
    pass


class BadInput(SimoomError):
    """Says `FILE:LINE: cause`, as far as those are known."""


class Unsupported(SimoomError):
    """The target cannot do what the scenario asks."""


class Inconclusive(SimoomError):
    """A precondition failed, so the scenario did not test what it was written for."""


class HarnessError(SimoomError):
    """The harness or Docker failed."""


class MissingTool(HarnessError):
    """No engine, image or binary. One line that says what to do."""
