"""The conversation with one running agent, over the Agent Client Protocol."""
