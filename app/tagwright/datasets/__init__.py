"""Bytes and request bodies in, validated rows and labels out."""
