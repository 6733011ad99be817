"""python -m benchmarks.meter COMMAND ...: print its wall seconds and peak memory in KiB (Linux).

Linux counts a parent's memory into its child's peak, so the parent must be as small as this one.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
    sys.exit(f"Its exit status was {status}." if status else 0)
