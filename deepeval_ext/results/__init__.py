"""The results format: models, values as JSON, the journal, the writer and the reader. Never imports deepeval."""
