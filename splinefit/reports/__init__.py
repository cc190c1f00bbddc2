"""Reports of a fit as HTML, Markdown and LaTeX."""
