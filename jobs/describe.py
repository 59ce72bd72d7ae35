"""For spark-submit: the same job, with the same options, as `sparkmine describe`."""

import sys

from sparkmine.cli.main import run_job

if __name__ == "__main__":
    sys.exit(run_job("describe", sys.argv[1:]))
