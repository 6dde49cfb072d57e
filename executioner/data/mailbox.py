"""The layout of a lane's mailbox. `Lane` in proto/executioner/v1/service.proto describes its use."""

SLOT_BYTES = 32 << 10
# A slot starts with a call's id and a length, so a small frame shares its cache line with them.
HEADER_BYTES = 16
MAX_FRAME_BYTES = SLOT_BYTES - HEADER_BYTES
SIZE = 2 * SLOT_BYTES + 4096

REQUEST_FRAME, REPLY_FRAME = HEADER_BYTES, SLOT_BYTES + HEADER_BYTES

# Indexes of 64-bit words. Each side's flags have a cache line of their own.
REQUEST_CALL, REQUEST_LENGTH = 0, 1
REPLY_CALL, REPLY_LENGTH = SLOT_BYTES // 8, SLOT_BYTES // 8 + 1
WORKER_SPINS = 2 * SLOT_BYTES // 8
CLIENT_SPINS, SPIN_WANTED = WORKER_SPINS + 16, WORKER_SPINS + 17
