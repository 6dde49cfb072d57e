"""The layout of a lane's shared memory: a ring of records for each way. docs/protocol.md describes its use."""

from executioner.system import ordering

IS_POSSIBLE = ordering.IS_KNOWN

MAX_RECORD_BYTES = 32 << 10
HEADER_BYTES = 16
ALIGNMENT = 64
# A record that starts within a ring may run past its end. The next one then starts at 0.
RING_BYTES = 128 << 10
MAX_UNREAD_BYTES = 60 << 10
REQUESTS, REPLIES = 0, RING_BYTES + MAX_RECORD_BYTES
_FLAGS = 2 * REPLIES
SIZE = _FLAGS + 4096

# Indexes of 64-bit words, each in a cache line of its own.
WORKER_NAP, CLIENT_NAP, REPLY_BYTES_READ = (_FLAGS // 8 + 16 * index for index in range(3))
