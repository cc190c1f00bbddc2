"""The results of the stand-alone smoothers, and the study of any linear smoother."""
