"""Reports as one self-contained HTML page. Builders make a `Page` of plain blocks, and `render` draws it."""
