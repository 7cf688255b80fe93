"""How much a scenario may hold, beside the limits of any file. More is refused at once."""

from simoom.text_files import MAX_FILE_BYTES

FORMAT = 1
MAX_STEPS = 100_000
MAX_AT_ONCE = 64  # Nomad takes 100 connections from one address.
MAX_CLIENTS = 1_000
SERVER_COUNTS = (1, 3, 5)
MAX_SHIFT_HOURS = 87_600  # Ten years.
HIGHEST_EXIT_CODE = 255
MAX_WHOLE_NUMBER = 2**31 - 1
# An alias of one long job is a single value, but every copy of it would be parsed.
MAX_CHARACTERS = 8 * MAX_FILE_BYTES
