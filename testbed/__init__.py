"""Real servers on 127.0.0.1, for the slow tests and the benchmarks."""
