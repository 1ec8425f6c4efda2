"""What every service runs on: the bus, the ledger, telemetry and settings."""
