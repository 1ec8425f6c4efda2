"""The MCP server that an agent is given: a view of its own Work, and notes that outlive a crash."""
