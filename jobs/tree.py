"""For spark-submit: the same job, with the same options, as `sparkmine tree`."""

import sys

from sparkmine.cli.main import run_job

if __name__ == "__main__":
    sys.exit(run_job("tree", sys.argv[1:]))
