"""The bucket: where each record is, and how it is read and written, in this format and in earlier ones."""
