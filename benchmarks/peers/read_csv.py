"""read_csv.py FILE prints the seconds that pandas takes to read it."""

import sys
import time

import pandas as pd

started = time.process_time()
pd.read_csv(sys.argv[1])
print(time.process_time() - started)
