"""PDF: lines from the pages, page furniture removed, then paragraphs and sections."""
