"""What a summary says, and its layout as text and as HTML."""
