"""What a vision model is asked, and how much is set aside for it."""

from cogg.kernel.seam.media import Forecast
from cogg.kernel.seam.substrate import Profile

# The same for every message, so that one description serves each time that the image is sent.
PROMPT = "Describe this image in one paragraph, and copy any text in it."
_DESCRIPTION_TOKENS = 1024


def forecast(profile: Profile, most_output: int) -> Forecast:
    """Each model counts an image's tokens in its own way, so the whole window is reserved."""
    assert profile.window
    room = min(profile.max_output_tokens or _DESCRIPTION_TOKENS, most_output, profile.window // 2)
    return Forecast(profile, profile.window - room, room)
