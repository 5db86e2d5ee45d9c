"""A file on disk: its options and limits, and how it is unpacked and decoded."""
