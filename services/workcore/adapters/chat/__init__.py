"""Chat services. They follow the tracker protocol: a thread stands for an issue."""
