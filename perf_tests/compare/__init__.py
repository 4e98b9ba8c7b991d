"""Runs Larder and every installed peer on the same work. `./dev bench --help` says how."""
