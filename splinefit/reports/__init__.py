"""Reports of a fit as HTML, Markdown, LaTeX and Word."""
