import os
import time

from recalld.client import spool


def age_the_spool(home, seconds=4000):
    """As if its oldest file had waited so long."""
    os.utime(spool.waiting(str(home))[0], (time.time() - seconds,) * 2)
