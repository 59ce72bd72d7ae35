"""For spark-submit: the same job, with the same options, as `sparkmine forest`."""

import sys

from sparkmine.cli.main import run_job

if __name__ == "__main__":
    sys.exit(run_job("forest", sys.argv[1:]))
