"""Find near-copies: one picture saved again, resized, brightened, mirrored, turned, or slightly shifted or cropped."""
