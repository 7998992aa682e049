"""Reports as single HTML files, and tables for spreadsheets."""
