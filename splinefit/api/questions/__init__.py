"""Reading the arguments of a question, and making the table that answers it."""
