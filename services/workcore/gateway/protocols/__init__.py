"""MCP, ACP, A2A and AG-UI: stateless views over the client. Each is imported only when it is used."""
