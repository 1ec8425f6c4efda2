"""The gateway's routes, one router to a module."""
