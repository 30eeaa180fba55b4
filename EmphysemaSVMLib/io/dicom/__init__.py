"""From a study as a PACS exports it to one CT volume."""
