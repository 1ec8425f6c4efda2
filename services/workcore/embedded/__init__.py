"""The embedded stack: private Postgres and NATS processes, and every service in one process."""
