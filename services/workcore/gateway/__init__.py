"""The gateway authenticates, publishes requests, and answers queries from read-only views."""
