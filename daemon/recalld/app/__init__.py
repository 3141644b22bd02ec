"""The daemon process: its parts, and its lifetime."""

import os

from recalld import allocator

# Set before NumPy loads. Ranking multiplies small matrices, for which waking a pool of threads costs far more.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
allocator.share_one_heap()
