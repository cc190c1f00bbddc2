"""What ``Surv()`` and ``strata()`` say of the rows."""
