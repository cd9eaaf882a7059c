"""Readers of files, frames and arrays. They hand over unchecked columns."""
