"""The figures that both the measuring and its report need."""

LOAD_CONNECTIONS = 128
TARGET_MS = 1000


CONNECTIONS = 4
