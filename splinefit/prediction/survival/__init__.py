"""What a Cox model says of rows: their chances of surviving, their residuals and scores."""
