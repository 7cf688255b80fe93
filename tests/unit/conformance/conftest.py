"""`conformance` is run from the checkout, and is not installed with Simoom."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[3]))
