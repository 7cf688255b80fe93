"""How much a scenario may hold. Anything past these is refused before it costs time or memory."""

FORMAT = 1
MAX_FILE_BYTES = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 100_000
MAX_STEPS = 100_000
MAX_CLIENTS = 1_000
MAX_WHOLE_NUMBER = 2**31 - 1
# An alias of one long job is a single value, but every copy of it would be parsed.
MAX_CHARACTERS = 8 * MAX_FILE_BYTES
