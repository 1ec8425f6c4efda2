"""What belongs together, and what is the state now?"""
