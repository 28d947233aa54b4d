"""The signed history, and the state that follows from it."""
