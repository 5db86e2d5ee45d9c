"""A file on disk: unpacked, decoded, and handed to the reader of its format."""
