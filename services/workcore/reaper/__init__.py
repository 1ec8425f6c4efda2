"""What must be kept or removed, and was it?"""
