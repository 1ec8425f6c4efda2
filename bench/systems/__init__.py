"""One three-role job, as each system does it. Each module is a process that `bench.race` drives."""
