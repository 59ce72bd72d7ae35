"""For spark-submit: the same job, with the same options, as `sparkmine boosting`."""

import sys

from sparkmine.cli.main import run_job

if __name__ == "__main__":
    sys.exit(run_job("boosting", sys.argv[1:]))
