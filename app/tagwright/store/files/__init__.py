"""Bundles, uploads and encoders as files, in a folder or a bucket."""
