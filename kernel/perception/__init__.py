"""Images and recordings: received with a message, processed by a sense, and admitted by a commit."""
