"""The stand-alone smoothers, and any linear smoother as an object of study."""
