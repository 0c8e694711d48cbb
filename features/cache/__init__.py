"""Keep prepared pixels, fitted extractors and features on disk, under keys made from their content."""
