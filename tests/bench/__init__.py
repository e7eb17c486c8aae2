"""The benchmark. Run it as `python3 tests/bench --help`."""
